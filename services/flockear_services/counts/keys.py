"""The layout of FlockEar's counts in Redis, and the scripts that change them atomically.

What is kept of a place's hour has three keys, which expire together.
"""

from typing import NamedTuple

from flockear.farm import Site

FORMAT = 1
RAW_TTL_S = 8 * 86_400  # from the last write; longer than the topics keep a message, so every replay is recognised
TALLY_TTL_S = 35 * 86_400  # five weeks of counts for the vet

PREFIX = "flockear:alerting:"
VERSION = PREFIX + "version"
CAGE_TOTALS = PREFIX + "cage-totals"  # hash: coughs by cage
ARRAY_TOTALS = PREFIX + "array-totals"  # hash: by `array|kind:value`
ARRAYS = PREFIX + "arrays"  # hash: `end_sample arrival_s faults` by array
CHANGES = PREFIX + "changes"  # sorted set: `place:hour` that await evaluation, scored by SEQUENCE
SEQUENCE = PREFIX + "sequence"
STATES = PREFIX + "states"  # hash: HouseState by house
EXPECTED = PREFIX + "expected"  # hash: a layout's shape and its cells' usual coughs an hour, by house
REVISION = PREFIX + "revision"  # changes with each evaluation that is stored
EVALUATED = PREFIX + "evaluated"  # the wall time of the last evaluation
LEADER = PREFIX + "leader"  # the replica that evaluates


class Place(NamedTuple):
    """Where an array hung when it heard something. In a key it is `house/aisle/array`."""

    house: str
    aisle: str
    array: str

    @classmethod
    def parse(cls, text: str) -> "Place":
        return cls(*text.split("/"))

    def __str__(self) -> str:
        return "/".join(self)


def place_of(site: Site) -> Place:
    return Place(site.house.id, site.aisle.id, site.array.id)


def raw_keys(place: Place, hour: int) -> list[str]:
    """Hour.coughs, Hour.heard, and a hash of the rest."""
    return [f"{PREFIX}{part}:{place}:{hour}" for part in ("coughs", "heard", "hour")]


def tallies_key(house: str, hour: int) -> str:
    """A hash of Tally by place."""
    return f"{PREFIX}tallies:{house}:{hour}"


def script_keys(site: Site, hour: int) -> list[str]:
    shared = [CHANGES, SEQUENCE, CAGE_TOTALS, ARRAY_TOTALS, ARRAYS]
    return [*raw_keys(place_of(site), hour), tallies_key(site.house.id, hour), *shared]


_PRELUDE = f"""
local coughs, heard, rest, tallies, changes, sequence, cage_totals, array_totals, arrays = unpack(KEYS)
local place, hour, array = ARGV[1], ARGV[2], ARGV[3]
-- An hour that has been summed and whose ids have expired is closed: a repeat could no longer be told.
if redis.call('EXISTS', rest) == 0 and redis.call('HEXISTS', tallies, place) == 1 then return 0 end
local function changed()
  redis.call('HSETNX', rest, 'open', 1)
  for _, key in ipairs({{coughs, heard, rest}}) do redis.call('EXPIRE', key, {RAW_TTL_S}) end
  redis.call('ZADD', changes, redis.call('INCR', sequence), place .. ':' .. hour)
  return 1
end
"""

# A record begins with its offset in the hour, which together with the key is the cough's id.
ADD_COUGH = (
    _PRELUDE
    + """
local record, outcome, cage = ARGV[4], ARGV[5], ARGV[6]
local known, id, at = redis.call('GET', coughs) or '', record:sub(1, 4), 0
repeat
  at = known:find(id, at + 1, true)
  if at and (at - 1) % #record == 0 then return 0 end
until not at
redis.call('APPEND', coughs, record)
redis.call('HINCRBY', array_totals, array .. '|outcome:' .. outcome, 1)
if cage ~= '' then redis.call('HINCRBY', cage_totals, cage, 1) end
return changed()
"""
)

# Chunks never overlap, so the bit of a chunk's first second serves as its id. One that owns no second has a field.
ADD_SOUNDS = (
    _PRELUDE
    + """
local offset, first, stop, end_sample, faults = ARGV[4], tonumber(ARGV[5]), tonumber(ARGV[6]), ARGV[7], ARGV[8]
if first == stop then
  if redis.call('HSETNX', rest, 'chunk:' .. offset, 1) == 0 then return 0 end
elseif redis.call('GETBIT', heard, first) == 1 then
  return 0
end
local seconds = 0
for second = first, stop - 1 do seconds = seconds + 1 - redis.call('SETBIT', heard, second, 1) end
redis.call('HINCRBY', array_totals, array .. '|heard:seconds', seconds)
for i = 9, #ARGV, 2 do
  redis.call('HINCRBY', rest, ARGV[i], ARGV[i + 1])
  redis.call('HINCRBY', array_totals, array .. '|' .. ARGV[i], ARGV[i + 1])
end
local latest, latest_faults = (redis.call('HGET', arrays, array) or '0 0 {}'):match('(%d+) %d+ (.*)')
if tonumber(latest) > tonumber(end_sample) then end_sample, faults = latest, latest_faults end
redis.call('HSET', arrays, array, end_sample .. ' ' .. redis.call('TIME')[1] .. ' ' .. faults)
return changed()
"""
)

REVIEW = (
    _PRELUDE
    + """
local field = 'rejected:' .. ARGV[4]
local done = ARGV[5] == '1' and redis.call('HSETNX', rest, field, 1) or redis.call('HDEL', rest, field)
return done == 1 and changed() or 0
"""
)

LEAD = """
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
"""
