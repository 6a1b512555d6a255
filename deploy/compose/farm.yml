# A real farm: no simulator, and the ${NAME}s of its sources from sources.env.
x-required: ${FARM:?set FARM in .env to the path of the farm file}

services:
  simulator:
    profiles: [never]
  ingest:
    env_file: [{path: sources.env, required: false, format: raw}] # raw, or a $ would cut a password short
