"""Houses, aisles, cages and arrays, and the farm file that describes them."""

from flockear.farm.parts import MIN_MICS, Aisle, Array, Farm, House, Site, require_apart
from flockear.farm.values import Point
from flockear.farm.walls import Cages

__all__ = ["MIN_MICS", "Aisle", "Array", "Cages", "Farm", "House", "Point", "Site", "require_apart"]
