"""One attempt to adapt the model to a folder's reviews: for the button, for `flockear adapt`, and after an upgrade."""

from collections import deque

import msgspec

from flockear.recognition.model import Model
from flockear.training.adaptation.adapt import MAX_REVIEWS, adapt, lacking
from flockear.training.adaptation.outcome import Incumbent, Outcome
from flockear.training.adaptation.references import simulated_references
from flockear_services.console import history
from flockear_services.console.folder import Folder
from flockear_services.console.reviews import labelled_clips, labels_before

REFITTED = "The network has changed, so the farm's adaptation was fitted anew from the stored reviews. "


def adapt_to_reviews(folder: Folder, base: Model, *, dry_run: bool = False) -> Outcome:
    """Blocks for some seconds. Unless `dry_run`, the attempt is recorded, and a better head goes into service."""
    reviews = list(deque(labelled_clips(folder), MAX_REVIEWS))
    if reason := lacking(reviews):
        outcome = Outcome(reason)
    else:
        outcome = adapt(base, reviews, simulated_references(base), _incumbent(folder, base))
    if history.needs_refit(folder, base):
        outcome = msgspec.structs.replace(outcome, reason=REFITTED + outcome.reason)
    if not dry_run:
        history.record(folder, base, outcome)
    return outcome


def _incumbent(folder: Folder, base: Model) -> Incumbent | None:
    attempt = history.standing(folder, base)
    if not attempt or not attempt.outcome.head:
        return None
    return Incumbent(attempt.outcome.head, attempt.outcome.learned or labels_before(folder, attempt.at_s))
