"""The farms that are simulated when no farm file is given: one aisle, with one array."""

from flockear.farm import Farm

CORNERS_M = ((0.5, 2.6), (-0.5, 0.5), (0.5, 0.5), (-0.5, 2.6))  # of the aisle's cross-section, as y and z
# name: (cage columns, microphones)
LAYOUTS = {
    # On the cage fronts, high and low and left and right in turn, so that the delays fix all three axes.
    "spread": (16, [(1.0, 0.5, 2.6), (3.5, -0.5, 0.5), (6.1, 0.5, 0.5), (8.6, -0.5, 2.6)]),
    # The same aisle with twice the microphones, which is what helps most in a full house.
    "eight": (16, [(round(0.6 + 1.2 * index, 1), *CORNERS_M[index % 4]) for index in range(8)]),
    # A whole aisle of 96 m on one array.
    "long": (160, [(1.5 + 3.0 * index, *CORNERS_M[index % 4]) for index in range(32)]),
    # A 43 x 74.5 mm board, flat above the middle of the aisle.
    "board": (6, [(1.7785, 0.03725, 2.9), (1.8215, 0.03725, 2.9), (1.8215, -0.03725, 2.9), (1.7785, -0.03725, 2.9)]),
}


def example_farm(layout: str = "spread") -> Farm:
    columns, mics_m = LAYOUTS[layout]
    cages = {"columns": columns, "tiers": 4, "width_m": 0.6, "height_m": 0.6, "depth_m": 0.5, "floor_gap_m": 0.3}
    array = {"id": "h1-a1", "source": "h1-a1.wav", "channels": list(range(len(mics_m))), "mics_m": mics_m}
    aisle = {"id": "a1", "width_m": 1.1, "cages": cages, "arrays": [array]}
    house = {"id": "h1", "lights_on": "04:00", "lights_off": "20:00", "temperature_c": 21, "aisles": [aisle]}
    return Farm.model_validate({"timezone": "UTC", "houses": [house]})
