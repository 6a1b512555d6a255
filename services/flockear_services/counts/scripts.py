"""The Lua scripts that change the counts atomically. `keys.script_keys` gives their keys."""

from flockear.audio import RATE
from flockear_services.counts.keys import RAW_TTL_S
from flockear_services.counts.version1 import RECORD_1

SLOT_S = 10  # of an array's time belongs to the first ingest that reports on it, since two may capture the same sound
MAX_AHEAD_S = 120  # audio from further in the future would move its whole house on to an hour that has not come
STEADY_S = 15  # a delay that stays within this is a clock's error; a backlog grows or drains
HEARING_MEMORY_S = 180  # over which an array's recent hearing fades
FRESH_S = 20  # within this, as a rule, the rest of a cough's bout has come and an evaluation has settled it
DUPLICATE_GAP_S = 60  # seconds of duplicate audio are summed while they come closer together than this

_PRELUDE = f"""
local coughs, heard, rest, senders, coughs_1, tallies = unpack(KEYS)
local changes, sequence, cage_totals, array_totals, arrays, notes, fresh = unpack(KEYS, 7)
local place, hour, array, sender = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local offset, end_sample = tonumber(ARGV[5]), tonumber(ARGV[6])
local now = math.max(tonumber(ARGV[7]), tonumber(redis.call('TIME')[1]))  -- one of two clocks may be behind
local ahead = end_sample / {RATE} - now
local function noted(name)
  local value = redis.call('HGET', notes, array .. '|' .. name)
  if value then return unpack(cmsgpack.unpack(value)) end
end
local function note(name, ...) redis.call('HSET', notes, array .. '|' .. name, cmsgpack.pack({{...}})) end
local function forget(name) redis.call('HDEL', notes, array .. '|' .. name) end
-- An hour that has been summed and whose ids have expired is closed: a repeat could no longer be told.
local closed = redis.call('EXISTS', rest) == 0 and redis.call('HEXISTS', tallies, place) == 1
local function claim()
  if sender == '' then return true end
  local at = #sender * math.floor(offset / {SLOT_S * RATE})
  local owner = redis.call('GETRANGE', senders, at, at + #sender - 1)
  if owner:find('[^%z]') then return owner == sender end
  redis.call('SETRANGE', senders, at, sender)
  redis.call('EXPIRE', senders, {RAW_TTL_S})
  return true
end
local function changed()
  redis.call('HSETNX', rest, 'open', 1)
  for _, key in ipairs({{coughs, heard, rest, senders, coughs_1}}) do redis.call('EXPIRE', key, {RAW_TTL_S}) end
  redis.call('ZADD', changes, redis.call('INCR', sequence), place .. ':' .. hour)
  return 1
end
"""

# A record begins with its offset in the hour, which together with the key is the cough's id.
ADD_COUGH = f"""{_PRELUDE}
local record, outcome, cage, onset = ARGV[8], ARGV[9], ARGV[10], tonumber(ARGV[11])
if closed or ahead > {MAX_AHEAD_S} or not claim() then return 0 end
for key, size in pairs({{[coughs] = #record, [coughs_1] = {RECORD_1.itemsize}}}) do
  local known, id, at = redis.call('GET', key) or '', record:sub(1, 4), 0
  repeat
    at = known:find(id, at + 1, true)
    if at and (at - 1) % size == 0 then return 0 end
  until not at
end
redis.call('APPEND', coughs, record)
redis.call('HINCRBY', array_totals, array .. '|outcome:' .. outcome, 1)
if cage ~= '' then redis.call('HINCRBY', cage_totals, cage, 1) end
if cage ~= '' and ARGV[12] == '1' then
  local came = redis.call('TIME')[1]
  redis.call('ZREMRANGEBYSCORE', fresh, 0, came - {FRESH_S})
  redis.call('ZADD', fresh, came, cage .. ' ' .. array .. ':' .. ARGV[11])
end
note('located', onset)
local _, last_waiting = noted('unlocated')
if last_waiting and last_waiting > onset then note('unlocated', onset, last_waiting) else forget('unlocated') end
return changed()
"""

# Chunks never overlap, so the bit of a piece's first second serves as its id. One that owns no second has a field.
ADD_SOUNDS = f"""{_PRELUDE}
local piece = cmsgpack.unpack(ARGV[8])
if sender ~= '' or ahead > {MAX_AHEAD_S} then
  local was, since = noted('clock')
  if not was or math.abs(ahead - was) > {STEADY_S} then was, since = ahead, now end
  note('clock', was, since, now)
else
  forget('clock')
end
if closed or ahead > {MAX_AHEAD_S} then return 0 end
if not claim() then
  local seconds, last = noted('duplicate')
  note('duplicate', piece.stop - piece.first + (last and now - last <= {DUPLICATE_GAP_S} and seconds or 0), now)
  return 0
end
if piece.first == piece.stop then
  if redis.call('HSETNX', rest, 'chunk:' .. offset, 1) == 0 then return 0 end
elseif redis.call('GETBIT', heard, piece.first) == 1 then
  return 0
end

local seconds = 0
for second = piece.first, piece.stop - 1 do seconds = seconds + 1 - redis.call('SETBIT', heard, second, 1) end
redis.call('HINCRBY', array_totals, array .. '|heard:seconds', seconds)
redis.call('HINCRBY', rest, piece.setup, seconds)
for tag, count in pairs(piece.tags) do
  redis.call('HINCRBY', rest, tag, count)
  redis.call('HINCRBY', array_totals, array .. '|' .. tag, count)
end
note('exposure', (noted('exposure') or 0) + seconds * piece.mean_hearing)
if #piece.hearing > 0 then
  local sums = redis.call('HGET', rest, 'hearing')
  sums = sums and cmsgpack.unpack(sums) or {{}}
  for mic, share in ipairs(piece.hearing) do sums[mic] = (sums[mic] or 0) + seconds * share end
  redis.call('HSET', rest, 'hearing', cmsgpack.pack(sums))
  redis.call('HINCRBY', rest, 'measured', seconds)
end
local last_cough, located = piece.coughs[#piece.coughs], noted('located') or -1
if last_cough and last_cough > located then note('unlocated', noted('unlocated') or last_cough, last_cough) end

local latest, faults = (redis.call('HGET', arrays, array) or '0 0 {{}}'):match('(%d+) %d+ (.*)')
if tonumber(latest) <= end_sample or tonumber(latest) / {RATE} > now + {MAX_AHEAD_S} then
  local fading = math.exp(-math.max(seconds, (end_sample - latest) / {RATE}) / {HEARING_MEMORY_S})
  local sum, weight = noted('hearing')
  local recent = math.min(seconds, {HEARING_MEMORY_S})
  sum, weight = (sum or 0) * fading + recent * piece.mean_hearing, (weight or 0) * fading + recent
  if #piece.hearing > 0 then note('hearing', sum, weight, piece.hearing) else forget('hearing') end
  latest, faults = ARGV[6], piece.faults
end
redis.call('HSET', arrays, array, string.format('%s %d %s', latest, now, faults))
return changed()
"""

REVIEW = f"""{_PRELUDE}
if closed then return 0 end
local field = 'rejected:' .. offset
local done = ARGV[8] == '1' and redis.call('HSETNX', rest, field, 1) or redis.call('HDEL', rest, field)
return done == 1 and changed() or 0
"""

LEAD = """
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
"""

# Before coughs leave a cage, the total that may have been exported is kept, since a counter must never fall.
MOVE_COUGHS = f"""
local totals, moved, shown, fresh = unpack(KEYS)
local came, waiting = redis.call('TIME')[1], {{}}
for _, cough in ipairs(redis.call('ZRANGEBYSCORE', fresh, came - {FRESH_S} + 1, '+inf')) do
  local cage = cough:match('%S+')
  waiting[cage] = (waiting[cage] or 0) + 1
end
for i = 1, #ARGV, 2 do
  local cage, coughs = ARGV[i], tonumber(ARGV[i + 1])
  local function count(key) return tonumber(redis.call('HGET', key, cage) or 0) end
  redis.call('HSET', shown, cage, math.max(count(shown), count(totals) - count(moved) - (waiting[cage] or 0)))
  redis.call('HINCRBY', moved, cage, coughs)
  for n = 1, -coughs do redis.call('ZADD', fresh, came, cage .. ' ' .. came .. ':' .. (waiting[cage] or 0) + n) end
end
"""
