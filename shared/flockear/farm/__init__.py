"""Houses, aisles, cages and arrays, and the farm file that describes them."""

from flockear.farm.parts import MIN_MICS, Aisle, Array, Cages, Farm, House, Point, Site, require_apart

__all__ = ["MIN_MICS", "Aisle", "Array", "Cages", "Farm", "House", "Point", "Site", "require_apart"]
