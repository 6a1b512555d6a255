"""The localizer's part in the self-check: it sums the arrivals of its partitions, and obeys every verdict."""

from flockear.farm import Farm
from flockear.location.wiring.verdicts import Correction, WiringFault, correction, wiring_faults
from flockear.location.wiring.watch import Watch
from flockear.messages import Cough
from flockear.messages.wiring import Arrivals, Wiring
from flockear_services.runtime import metrics
from flockear_services.runtime.service import log
from flockear_services.streaming.delivery import Outputs
from flockear_services.streaming.topics import WIRING
from flockear_services.streaming.wiring import Verdicts


class SelfCheck:
    """`verdicts.watch` must be running."""

    def __init__(self, farm: Farm) -> None:
        self._farm, self.verdicts = farm, Verdicts(self._export)
        self._watches: dict[str, Watch] = {}
        self._exported: dict[str, set[WiringFault]] = {}

    async def judge(self, arrivals: Arrivals) -> Outputs:
        """A verdict is sent every minute, changed or not, so that a topic which lost it soon has it again."""
        site, last = self._farm.site(arrivals.array), await self.verdicts.of(arrivals.array)
        watch = self._watches.get(arrivals.array)
        if watch is None or (last and watch.is_behind(last)):  # another replica has had the array since
            watch = self._watches[arrivals.array] = Watch(site, last)
        verdict = watch.add(arrivals)
        return [(WIRING, verdict)] if verdict else []

    async def correction(self, cough: Cough) -> Correction:
        return correction(await self.verdicts.of(cough.array), self._farm.site(cough.array).array, cough.start_sample)

    def _export(self, wiring: Wiring) -> None:
        if wiring.array not in self._farm.sites:
            return
        house, aisle, array = self._farm.site(wiring.array)
        before, faults = self._exported.get(array.id, set()), set(wiring_faults(wiring, array))
        for fault in before - faults:
            metrics.WIRING_FAULT.remove(house.id, aisle.id, array.id, fault.kind, fault.channels)
            log.info("a wiring fault has ended", array=array.id, kind=fault.kind, channels=fault.channels)
        for fault in faults - before:
            metrics.WIRING_FAULT.labels(house.id, aisle.id, array.id, fault.kind, fault.channels).set(1)
            log.warning(fault.sentence, array=array.id)
        self._exported[array.id] = faults
