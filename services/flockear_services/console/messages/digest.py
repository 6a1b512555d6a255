"""The morning's message: a few lines for each house. Since it comes every day, its absence is a sign too."""

from datetime import date, datetime, time, timedelta

from flockear.farm import House
from flockear.report.render import counted
from flockear_services.console import words
from flockear_services.console.context import Console
from flockear_services.console.flock import diary, incidents
from flockear_services.console.flock.figures import WEEK, figures_of
from flockear_services.console.messages.outbox import Message, is_posted, post

LATEST = timedelta(hours=6)  # after its time; a console that starts later leaves it for the next morning
LISTED = 3  # incidents of a house


def post_digest(console: Console, at: time, now: datetime) -> None:
    """It does nothing unless that day's is due. It needs no Redis."""
    today = now.astimezone(console.farm.timezone).date()
    due = datetime.combine(today, at, console.farm.timezone)
    if due <= now < due + LATEST and not is_posted(console.folder, name := f"digest-{today}"):
        body = "\n\n".join(_of_house(console, house, today - timedelta(1)) for house in console.farm.houses)
        title = f"FlockEar on {words.day(today, '%A %d %B')}"
        post(console.folder, Message(name, now.timestamp(), "info", title, body, "/houses"))


def _of_house(console: Console, house: House, yesterday: date) -> str:
    figures = figures_of(console.folder, house, yesterday)
    days = figures.between(yesterday, yesterday)
    if any(first <= yesterday < last for first, last in diary.empty_spans(figures.entries)):
        lines = [f"House {house.id} is marked empty."]
    elif (value := figures.rate(days).value) is None:
        lines = [f"House {house.id} was not heard yesterday."]
    else:
        changes = "; ".join(f"{said} against {name}" for name, (_, said) in figures.changes(yesterday).items())
        lines = [
            f"House {house.id} yesterday: {words.figure(value)} {figures.unit}, in "
            f"{words.figure(days[0].counts.heard_h)} hours of hearing.",
            f"Last {WEEK} days: {changes}.",
        ]
    courses = incidents.still_open(console.folder, house)
    for course in courses[:LISTED]:
        since = words.day(course.span(console.farm.timezone)[0])
        lines.append(f"Open since {since}: coughing in {words.places(course.latest, house)}.")
    if len(courses) > LISTED:
        lines.append(f"And {counted(len(courses) - LISTED, 'other incident')}.")
    return "\n".join(lines)
