"""Places a cough among other sounds, from the cells of its spectrogram that the classifier's mask keeps.

Each cell counts by its phase alone, times its weight (the phase transform of Knapp and Carter, 1976, with a learned
weighting). The mask network is trained so that a pair's correlation is then the log-likelihood of that delay.
"""

import math

import numpy as np

from flockear.location.channels import usable_mics
from flockear.location.correlate import all_pairs, correlate
from flockear.location.levels import level_likelihood
from flockear.location.rescoring import Clues
from flockear.location.search import Belief, Evidence, search, tolerant
from flockear.location.steered_response import SPREAD_CELL_M, SteeredResponse
from flockear.messages import Cough, masks
from flockear.messages.masks import CoughMask

GAIN = 200.0  # from a correlation to log-odds: a cell of full weight on both channels gives up to 3
TRUST = 0.6  # of the sum over six pairs, which share microphones; the rescoring corrects what this gets wrong
ECHO_REACH = 64  # samples past the longest direct delay, which hold a low microphone's echo from the floor


def find_masked(response: SteeredResponse, cough: Cough, mask: CoughMask) -> tuple[Belief, Clues | None] | None:
    """A first belief, and what the rescoring needs. None if no microphone can be used.

    Where there is no pair of microphones apart, the belief rests on nearness alone, and there are no clues.
    """
    clip = cough.pcm.rows()
    working = (
        usable_mics(clip, cough.span.start, cough.faults) if "duplicated" in cough.faults.values() else cough.healthy
    )
    kept = [row for row, channel in enumerate(mask.channels) if channel in working]
    if not kept:
        return None
    mics = [mask.channels[row] for row in kept]
    levels_db, clarities_db = (np.array(values, np.float32)[kept] for values in (mask.levels_db, mask.clarities_db))
    cells = response.cells
    cells = cells._replace(log_prior=cells.log_prior + level_likelihood(response.ranges_m[mics], levels_db))
    if len(mics) == 1 or response.is_board:
        mass = np.exp(cells.log_prior - cells.log_prior.max())
        return Belief(cells.centres_m, np.arange(len(mass)), mass / mass.sum()), None

    weights, first, pairs = mask.weights()[kept], mask.start_sample - cough.pcm_start_sample, all_pairs(len(mics))
    if cough.phases_only:
        signals = cough.pcm.audio()[max(first, 0) :][: (weights.shape[1] + 1) * masks.HOP].T[mics]
    else:
        signals = masks.weighted_phases(clip, mics, first, weights)
    strengths = np.sqrt(GAIN * np.vecdot(signals, signals))
    curves = correlate(signals, pairs, reach=response.reach + ECHO_REACH, steps=response.steps)
    curves = curves * strengths[pairs].prod(axis=1, keepdims=True)
    lookup, signs = response.tables(np.array(mics)[pairs])
    evidence = Evidence(
        tolerant(curves) * np.float32(TRUST * min(math.sqrt(6 / len(pairs)), 1)), response.step_m, signs
    )
    belief = search(evidence, response.mics_m, cells, lookup, SPREAD_CELL_M)
    return belief, Clues(response.mics_m[mics], curves, response.step_m, levels_db, clarities_db, strengths)
