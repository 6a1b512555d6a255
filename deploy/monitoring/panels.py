"""The few kinds of panel that the dashboards are made of."""

from grafana_foundation_sdk.builders import common as common_builders
from grafana_foundation_sdk.builders import dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = common.DataSourceRef("prometheus", "${source}")
FULL, HALF, THIRD = 24, 12, 8  # of Grafana's grid


def _query(expression: str, number: int = 0) -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(SOURCE).ref_id(chr(ord("A") + number)).expr(expression)


def _transform(name: str, **options: object) -> models.DataTransformerConfig:
    return models.DataTransformerConfig(id_val=name, options=options)


def chart(
    title: str, lines: dict[str, str], *, unit: str = "short", width: int = HALF, note: str = ""
) -> timeseries.Panel:
    """`lines` are queries by legend."""
    panel = timeseries.Panel().title(title).description(note).datasource(SOURCE).span(width).height(9).unit(unit).min(0)
    for number, (legend, expression) in enumerate(lines.items()):
        panel.with_target(_query(expression, number).range().legend_format(legend))
    panel.legend(common_builders.VizLegendOptions().show_legend(True))  # the SDK hides it
    dashed = models.DynamicConfigValue("custom.lineStyle", {"fill": "dash", "dash": [10, 10]})
    return panel.override_by_regexp("/expected/", [dashed])


def problems(title: str, expression: str) -> stat.Panel:
    """A count that is green at zero and red above it."""
    steps = [models.Threshold(None, "green"), models.Threshold(1, "red")]
    panel = stat.Panel().title(title).datasource(SOURCE).span(THIRD).height(4).with_target(_query(expression).instant())
    panel.thresholds(dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps))
    panel.reduce_options(common_builders.ReduceDataOptions().calcs(["lastNotNull"]))
    return panel.color_mode(common.BigValueColorMode.BACKGROUND).graph_mode(common.BigValueGraphMode.NONE)


def _table(title: str, expressions: list[str], width: int) -> table.Panel:
    panel = table.Panel().title(title).datasource(SOURCE).span(width).height(8)
    for number, expression in enumerate(expressions):
        panel.with_target(_query(expression, number).instant().format(PromQueryFormat.TABLE))
    return panel


def listing(title: str, columns: dict[str, str], *, width: int = HALF, empty: str = "None") -> table.Panel:
    """A row for each series. `columns` are queries by heading, all with the same labels; the first sorts the rows."""
    fields = ["Value"] if len(columns) == 1 else [f"Value #{chr(ord('A') + n)}" for n in range(len(columns))]
    panel = _table(title, list(columns.values()), width).no_value(empty).with_transformation(_transform("merge"))
    panel.with_transformation(_transform("sortBy", sort=[{"field": fields[0], "desc": True}]))
    names = dict(zip(fields, columns, strict=True))
    panel.with_transformation(_transform("organize", excludeByName={"Time": True}, renameByName=names))
    place = "var-house=${__data.fields.house}&var-aisle=${__data.fields.aisle}"
    links = {
        "aisle": {"title": "Cage walls", "url": f"/d/flockear-aisle?{place}"},
        "cage": {"title": "This cage", "url": f"/d/flockear-cage?{place}&var-cage=${{__data.fields.cage}}"},
        "link": {"title": "Listen in the console", "url": "${__value.raw}"},
    }
    for field, link in links.items():
        panel.override_by_name(field, [models.DynamicConfigValue("links", [link])])
    return panel


def cage_wall(title: str, by_cage: str) -> table.Panel:
    """A heat map with the wall's columns across and its tiers down, the top one first."""
    placed = f'label_replace({by_cage}, "column", "$1", "cage", ".*/[LR]([0-9]+)-[0-9]+")'
    placed = f'label_replace({placed}, "tier", "$1", "cage", ".*-([0-9]+)")'
    placed = f'label_replace({placed}, "tier", "0$1", "tier", "([0-9])")'  # so that tier 10 sorts above tier 9
    return heat_map(title, placed, rows="tier", columns="column")


def heat_map(title: str, query: str, *, rows: str, columns: str, decimals: int = 0) -> table.Panel:
    """`rows` and `columns` are labels. A cell with no series is blank, which is how "not heard" differs from zero."""
    corner = f"{rows}\\{columns}"  # Grafana's name for the first field of the matrix
    panel = _table(title, [query], FULL).min(0).decimals(decimals).min_width(50).align(common.FieldTextAlignment.CENTER)
    panel.with_transformation(_transform("sortBy", sort=[{"field": columns}]))
    panel.with_transformation(_transform("groupingToMatrix", columnField=columns, rowField=rows, valueField="Value"))
    panel.with_transformation(_transform("sortBy", sort=[{"field": corner, "desc": True}]))
    panel.color_scheme(dashboard.FieldColor().mode(models.FieldColorModeId.CONTINUOUS_REDS))
    panel.cell_options(common.TableColoredBackgroundCellOptions(common.TableCellBackgroundDisplayMode.BASIC))
    plain = [
        models.DynamicConfigValue("custom.cellOptions", {"type": "auto"}),
        models.DynamicConfigValue("custom.width", 110),
    ]
    return panel.override_by_name(corner, plain)
