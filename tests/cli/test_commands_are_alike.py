import click
import pytest
from click.testing import CliRunner

from flockear_services.cli.main import main


def commands(group=main, words=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield (*words, name), command
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))


COMMANDS = {" ".join(words): command for words, command in commands()}


def options_of(command):
    return [option for option in command.params if isinstance(option, click.Option)]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_and_each_of_its_flags_has_a_sentence_of_help(name):
    assert (
        CliRunner()
        .invoke(main, [*name.split(), "-h"], prog_name="flockear")
        .stdout.startswith(f"Usage: flockear {name} ")
    )
    command = COMMANDS[name]
    texts = {"": command.help} | {option.opts[0]: option.help for option in options_of(command)}
    assert [flag for flag, text in texts.items() if not (text or "").strip().endswith(".")] == []


def test_every_flag_of_a_service_can_be_given_as_a_variable():
    services = [command for name, command in COMMANDS.items() if name.startswith("serve ")]
    assert len(services) == 5
    assert [option.opts[0] for command in services for option in options_of(command) if not option.envvar] == []
