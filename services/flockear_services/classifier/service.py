"""audio -> sounds, coughs, clips and arrivals"""

from pathlib import Path

import click

from flockear.behavior.model import load_behavior_model
from flockear.behavior.tag import tag_calls
from flockear.location.wiring.arrivals import time_arrivals
from flockear.messages import Chunk
from flockear.recognition.classify import classify
from flockear.recognition.clips import pick_clips
from flockear.recognition.hearing import HearingMeter
from flockear.recognition.model import load_model
from flockear.recognition.withholding import without_speech
from flockear_services.runtime.options import behavior_model_option, model_option
from flockear_services.runtime.service import Service, service_options
from flockear_services.streaming.delivery import Outputs, Route
from flockear_services.streaming.heads import Rollout
from flockear_services.streaming.kafka_settings import KafkaSettings, kafka_options
from flockear_services.streaming.topics import ARRIVALS, AUDIO, CLIPS, COUGHS, SOUNDS
from flockear_services.streaming.worker import consume


@click.command()
@model_option
@behavior_model_option
@kafka_options
@service_options("classifier", port=9102)
def command(model_path: Path | None, behavior_path: Path | None, kafka: KafkaSettings, service: Service) -> None:
    """Find the sounds in each chunk, tag them as cough, normal or noise, and give calls a behaviour."""
    rollout, behaviors = Rollout(load_model(model_path)), load_behavior_model(behavior_path)
    meter = HearingMeter()

    async def handle(chunk: Chunk) -> Outputs:
        sounds, coughs, embeddings = classify(chunk, await rollout.model(), meter)
        clips = pick_clips(chunk, sounds, embeddings, rollout.base)
        sounds = tag_calls(chunk, sounds, behaviors)
        timed = [(ARRIVALS, arrivals)] if (arrivals := time_arrivals(chunk, coughs)) else []
        coughs = [without_speech(cough) for cough in coughs]
        return [(SOUNDS, sounds), *((COUGHS, cough) for cough in coughs), *((CLIPS, clip) for clip in clips), *timed]

    service.run(consume(service, kafka, [Route(AUDIO, Chunk, handle)], rollout.watch(service, kafka)))
