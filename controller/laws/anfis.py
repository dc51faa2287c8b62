"""Fixed feedback, plus an inverse model of the rig that an ANFIS learns while it flies.

The model is trained to give the output from the motion that it caused, both filtered alike.
Fed the reference's motion instead, it gives the feedforward. What it suddenly cannot explain is
taken for a new load, and answered at once.
"""

import math

from controller.laws import pid
from controller.laws.base import Cue, Signals
from controller.laws.filters import MAX_ORDER, Filtered, rest_at, smooth
from controller.learning.online import MAX_INPUTS, Learning, learn, local_slope, predict, rescale
from support.jit import kernel
from support.records import Matrix, Record, Records, Vector, array

OFFSET, MISFIT, HEAD = range(3)  # a block starts with these two numbers; the learner follows
MOTION, DIRECTION, OUTPUT = range(3)  # what an input is taken from
EXCITATION_DECAY_S = 1.0
MISFIT_S = 10.0
MAX_EASING, EASING_S = 0.3, 1.0
ALERT_S = 2.0  # how long a surprise takes to wear off
TINY = 1e-100  # keeps decaying sums out of the denormal numbers, which are slow


class Tap(Record):
    """One input of the model: a derivative of something about an axis, scaled."""

    axis: int
    order: int
    source: int
    filter: int  # derivatives of one signal share the filter of the first of them
    centre: float
    gain: float
    excites: bool


class AnfisTuning(Record):
    feedback: pid.PidTuning
    count: int
    taps: Records[Tap] = array(MAX_INPUTS, of=Tap)
    filter: Matrix = array(MAX_ORDER, MAX_ORDER)
    creep_speed: float
    coupling_gain: float
    learn: bool
    lesson_ticks: int  # the filtered signals are slow, so most ticks would teach nothing new
    learning: Learning
    huber: float
    min_excitation: float
    offset_gain: float
    rescale_gain: float
    surprise: float
    recovery_gain: float
    accel_input: int
    inertia: float  # in that input's scale; 0 keeps the feedback whole
    low: float
    high: float


class AnfisState(Record):
    feedback: pid.PidState
    motions: Records[Filtered] = array(MAX_INPUTS, of=Filtered)
    output: Filtered
    earlier_output: float
    excitation: float
    wait: int  # ticks until the next lesson
    residual: float
    easing: float  # the share of the feedback that is left out
    alert: float  # from 0 to 1, after a surprise
    watched_s: float
    mean: float  # of the model's recent estimates
    variance: float
    wished: Vector = array(MAX_INPUTS)  # the inputs, from the reference
    seen: Vector = array(MAX_INPUTS)  # and from the measurements


@kernel
def observe(
    tuning: AnfisTuning,
    state: AnfisState,
    axes: Records[Signals],
    own: int,
    restart: bool,
) -> None:
    pid.observe(tuning.feedback, state.feedback, axes[own], restart)
    output = pid.without_deadband(tuning.feedback, axes[own].applied)
    if restart:
        rest_at(state.output, output)
        state.earlier_output, state.excitation = output, 0.0
        state.wait, state.mean, state.variance, state.easing = 0, 0.0, 0.0, 0.0
        state.alert = state.watched_s = 0.0
    smooth(tuning.filter, state.output, 0.5 * (output + state.earlier_output))  # as it arrives
    state.earlier_output = output
    for i in range(tuning.count):
        tap = tuning.taps[i]
        motion, ref = state.motions[tap.filter], axes[tap.axis].ref.x
        happened, wished = axes[tap.axis].measured, ref[tap.order]
        if tap.source == DIRECTION:  # from the reference: an encoder shows a reversal far too late
            happened, turning = _direction(ref[1], ref[2], tuning.creep_speed)
            wished = turning if tap.order else happened
        elif tap.source == OUTPUT:  # smoothed, or the other axis's noise would be passed on
            happened = axes[tap.axis].applied
            earlier = happened if restart else state.wished[i] / tap.gain + tap.centre
            wished = earlier + tuning.coupling_gain * (happened - earlier)
        if tap.filter == i:
            if restart:
                rest_at(motion, happened)
            smooth(tuning.filter, motion, happened)
        state.seen[i] = (motion.x[tap.order] - tap.centre) * tap.gain
        state.wished[i] = (wished - tap.centre) * tap.gain


@kernel
def _direction(rate: float, accel: float, creep_speed: float) -> tuple[float, float]:
    """The sign of `rate`, smoothed, and its derivative. Dry friction is linear in these."""
    inverse = 1.0 / math.sqrt(creep_speed**2 + rate**2)
    return rate * inverse, accel * creep_speed**2 * inverse**3


@kernel
def act(tuning: AnfisTuning, state: AnfisState, block: Vector, axis: Signals, cue: Cue) -> float:
    if cue.engage:
        state.alert = 0.0
    axis.feedforward = before = _feedforward(tuning, state, block[HEAD:])
    state.wait -= 1
    if state.wait <= 0:
        state.wait = tuning.lesson_ticks
        if _adapt(tuning, state, block, cue):
            axis.feedforward = _feedforward(tuning, state, block[HEAD:])
            if tuning.feedback.ki:  # so learning is no bump; with no ki, nothing would undo it
                state.feedback.integral -= axis.feedforward - before
            _ease(tuning, state, block[HEAD:], cue)
    axis.residual = state.residual
    eased = state.easing * pid.reaction(tuning.feedback, state.feedback)
    return pid.act(tuning.feedback, state.feedback, axis, cue, axis.feedforward - eased)


@kernel
def _ease(tuning: AnfisTuning, state: AnfisState, learner: Vector, cue: Cue) -> None:
    """Soften the feedback where the rig is easier to accelerate than the gains allow for."""
    wanted, dt = 0.0, cue.dt * tuning.lesson_ticks
    if tuning.inertia > 0.0:
        lighter = 1.0 - local_slope(learner, tuning.accel_input) / tuning.inertia
        wanted = min(MAX_EASING, max(TINY, lighter))
    state.easing += (wanted - state.easing) * dt / (EASING_S + dt)


@kernel
def _adapt(tuning: AnfisTuning, state: AnfisState, block: Vector, cue: Cue) -> bool:
    """Learn from the latest motion, and say whether the model changed."""
    learner, dt = block[HEAD:], cue.dt * tuning.lesson_ticks
    estimate = predict(learner, state.seen)
    residual = state.residual = state.output.x[0] - block[OFFSET] - estimate
    if not (tuning.learn and cue.learn and math.isfinite(residual)):
        state.alert = 0.0
        return False
    _meet_new_load(tuning, state, block, dt)
    block[OFFSET] += tuning.offset_gain * residual  # keeps steady loads out of the slopes
    block[MISFIT] += (abs(residual) - block[MISFIT]) * dt / (MISFIT_S + dt)
    state.mean += tuning.offset_gain * (estimate - state.mean)
    swing = estimate - state.mean
    state.variance += tuning.offset_gain * (swing**2 + TINY - state.variance)
    if not _excited(tuning, state, dt):
        return False
    trust = min(1.0, tuning.huber * block[MISFIT] / (abs(residual) + TINY))
    learn(tuning.learning, learner, state.seen, estimate, residual, trust)

    # A weaker motor changes every rule alike. One shared factor finds that in seconds, where
    # each rule would have to wait for its turn to fire. It scales about the mean, not about zero.
    growth = tuning.rescale_gain * trust * residual * swing
    growth /= state.variance + swing**2 + residual**2
    rescale(learner, 1.0 + growth)
    block[OFFSET] -= growth * state.mean
    state.mean *= 1.0 + growth
    return True


@kernel
def _meet_new_load(tuning: AnfisTuning, state: AnfisState, block: Vector, dt: float) -> None:
    """After a surprise, hurry the offset and the integral to the load that the model leaves over.

    A loop that rings raises the usual misfit, which ends the alert.
    """
    state.watched_s += dt
    if state.watched_s < MISFIT_S:  # nothing is usual yet
        return
    surprise = 1.0 - tuning.surprise * block[MISFIT] / (abs(state.residual) + TINY)
    state.alert = max(surprise, state.alert * ALERT_S / (ALERT_S + dt), TINY)
    load, gain = block[OFFSET] + state.residual, tuning.recovery_gain * state.alert
    block[OFFSET] += gain * state.residual
    if tuning.feedback.ki:
        state.feedback.integral += gain * (load - state.feedback.integral)


@kernel
def _feedforward(tuning: AnfisTuning, state: AnfisState, learner: Vector) -> float:
    value = predict(learner, state.wished)
    return min(tuning.high, max(tuning.low, value)) if math.isfinite(value) else math.nan


@kernel
def _excited(tuning: AnfisTuning, state: AnfisState, dt: float) -> bool:
    """While the reference rests, only noise moves the rig, and learning would fit the feedback."""
    motion = TINY
    for i in range(tuning.count):
        tap = tuning.taps[i]
        motion += abs(state.wished[i] + tap.centre * tap.gain) if tap.excites else 0.0
    state.excitation = max(motion, state.excitation / (1.0 + dt / EXCITATION_DECAY_S))
    return state.excitation >= tuning.min_excitation
