"""The cost of requests, and the daily limit over all stages and invocations."""

from datetime import datetime, time

from pipeline.domain.attempts import ModelPricing, RequestReservation
from pipeline.domain.job import Job
from pipeline.domain.tasks import Usage
from pipeline.ledger import Ledger

FIRST_READ_STAGES = ("ask", "screen")


def compute_cost(usage: Usage, pricing: ModelPricing) -> float:
    prompt_tokens = usage.input_tokens + usage.cache_write_tokens + usage.cache_read_tokens
    is_long_prompt = pricing.long_from is not None and prompt_tokens > pricing.long_from
    rates = pricing.long_rates if is_long_prompt else pricing.rates
    list_price = (
        usage.input_tokens * rates.input
        + usage.output_tokens * rates.output
        + usage.cache_write_tokens * rates.cache_write
        + usage.cache_read_tokens * rates.cache_read
    )
    return list_price * usage.price_multiplier / 1e6


def get_day_start(job: Job, now: float) -> float:
    return datetime.combine(datetime.fromtimestamp(now, job.timezone).date(), time(), job.timezone).timestamp()


class RemainingBudget:
    """What one submission may still reserve of today's budget."""

    def __init__(self, job: Job, ledger: Ledger, now: float) -> None:
        self._daily_usd = job.daily_budget_usd
        self.day_start = get_day_start(job, now)
        reserved_usd, self._holdback_usd = ledger.attempts.sum_reserved_usd(self.day_start)
        self.remaining_usd = self._daily_usd - ledger.attempts.billed(self.day_start) - reserved_usd
        self.has_refused = False
        self.is_exhausted = False  # it refused a request that a new day's budget covers
        self.unaffordable_usd = 0.0  # the cost of the most expensive request that exceeds a whole day's budget

    def covers(self, reservation: RequestReservation) -> bool:
        holdback_usd = self._holdback_usd if reservation.stage in FIRST_READ_STAGES else 0.0
        return _get_required_usd(reservation) <= self.remaining_usd - holdback_usd

    def try_reserve(self, reservation: RequestReservation) -> bool:
        if self.covers(reservation):
            self.remaining_usd -= reservation.reserved_usd
            self._holdback_usd += reservation.holdback_usd
            return True
        self.has_refused = True
        if (required_usd := _get_required_usd(reservation)) > self._daily_usd:
            self.unaffordable_usd = max(self.unaffordable_usd, required_usd)
        else:
            self.is_exhausted = True
        return False

    def settle(self, reservation: RequestReservation, cost_usd: float) -> None:
        """The holdback stays reserved, because the follow-up stages are sent in the next submission."""
        self.remaining_usd += reservation.reserved_usd - cost_usd


def _get_required_usd(reservation: RequestReservation) -> float:
    return reservation.reserved_usd + (reservation.holdback_usd if reservation.stage in FIRST_READ_STAGES else 0.0)
