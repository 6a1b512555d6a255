"""One attempt to adapt the model to a folder's reviews, for the console's button and for `flockear adapt`."""

from collections import deque

from flockear.recognition.model import Model
from flockear.training.adaptation.adapt import MAX_REVIEWS, adapt, lacking
from flockear.training.adaptation.outcome import Outcome
from flockear.training.adaptation.references import simulated_references
from flockear_services.console import history
from flockear_services.console.folder import Folder
from flockear_services.console.reviews import labelled_clips


def adapt_to_reviews(folder: Folder, base: Model, *, dry_run: bool = False) -> Outcome:
    """Blocks for some seconds. Unless `dry_run`, the attempt is recorded, and a better head goes into service."""
    reviews = list(deque(labelled_clips(folder), MAX_REVIEWS))
    if reason := lacking(reviews):
        outcome = Outcome(reason)
    else:
        outcome = adapt(base, history.head_in_service(folder, base) or base.head, reviews, simulated_references(base))
    if not dry_run:
        history.record(folder, base, outcome)
    return outcome
