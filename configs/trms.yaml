# The Feedback twin rotor. Pitch is measured from hanging at rest.
# The gains suit the simulated rig. For a real one, see `anfisd identify` and `anfisd tune`.
rate_hz: 100
driver: sim
controller: anfis
fallback: pid

axes:
  pitch:
    unit: rad
    reference: {type: steps, range: [0.1, 0.6], hold_s: [8, 15]}
    shaping_rad_s: 2
    limits: [-0.5, 1.1]
    # A cautious slew limit is not safer: at 2.5 V/s it makes the loop unstable.
    output: {unit: V, limits: [-2.5, 2.5], slew_per_s: 25}
    watch: {max_speed: 2.5, runaway: 0.3, frozen_s: 1, rest: [-0.15, 0.12]}
  yaw:
    unit: rad
    reference: {type: steps, range: [-0.6, 0.6], hold_s: [8, 15]}
    shaping_rad_s: 2
    limits: [-2.5, 2.5]
    output: {unit: V, limits: [-2.5, 2.5], slew_per_s: 25}
    watch: {max_speed: 4, runaway: 0.9, frozen_s: [6, 1.5]}

drivers:
  sim: {type: sim, plant: trms}   # add, say, params: {Mg: 0.35}
  serial:
    type: trms-serial
    port: /dev/anfisd-trms
    gains_chosen: false   # set it once the gains below suit the real rig
    pitch: {counts_per_turn: 2048, encoder_sign: 1, motor_sign: 1}
    yaw: {counts_per_turn: 2048, encoder_sign: 1, motor_sign: 1}

controllers:
  pid:
    pitch: {type: pid, kp: 0.507, ki: 18.4, kd: 5.87, filter_rad_s: 33.4, rolloff_rad_s: 200}
    yaw: {type: pid, kp: 26.8, ki: 36.0, kd: 11.67, b: 0.94, filter_rad_s: 21.1, rolloff_rad_s: 200}
  pid-plus:   # the strongest fixed controller that `anfisd tune` finds
    pitch:
      {type: pid, kp: 14.95, ki: 15.52, kd: 8.092, kdd: 2.366, b: 1.13, c: 1.268,
       filter_rad_s: 12.79, filter_damping: 0.2722, rolloff_rad_s: 11.65}
    yaw:
      {type: pid, kp: 27.87, ki: 23.13, kd: 11.19, kdd: 0.0858, b: 0.9776, c: 1.211,
       filter_rad_s: 17.48, filter_damping: 0.2, rolloff_rad_s: 124.6}
  anfis:
    pitch:
      type: anfis
      kp: 14.7
      ki: 10
      kd: 8.3
      kdd: 2.7
      filter_rad_s: 14
      filter_damping: 0.215
      rolloff_rad_s: 8
      learning_rad_s: 2.5
      inertia: 0.63
      rescale_rate: 0.5
      huber: 1.8
      recovery_rate: 1
      premise_rate: 10
      inputs:
        pitch: {centre: 0.35, scale: 0.3, sets: 3}
        pitch_rate: {scale: 0.2, sets: 3}
        pitch_accel: {scale: 0.3}
        pitch_jerk: {scale: 0.5}
        yaw_rate: {scale: 0.3}
    yaw:
      type: anfis
      kp: 19
      ki: 10
      kd: 11.5
      kdd: 0.7
      filter_rad_s: 17
      filter_damping: 0.3
      rolloff_rad_s: 23
      recovery_rate: 1
      creep_speed: 0.016
      premise_rate: 10
      inputs:
        yaw_rate: {scale: 0.2, sets: 3}
        yaw_accel: {scale: 0.4}
        yaw_jerk: {scale: 0.6}
        yaw_direction: {scale: 1}        # these two learn dry friction
        yaw_direction_rate: {scale: 2}
        pitch: {centre: 0.35, scale: 0.3, sets: 3}
        pitch_rate: {scale: 0.2}
        pitch_u: {centre: 0.8, scale: 0.5}   # the main rotor's reaction
  fuzzy:
    pitch:   # a rule table, with the integral and acceleration terms of a PID beside it
      type: fuzzy
      inputs:
        error: {range: [-0.2, 0.2], sets: [negative, zero, positive], filtered: true}
        error_rate: {range: [-0.4, 0.4], sets: [negative, zero, positive]}
      outputs:
        u: {range: [-5, 5], sets: {drop: -5, ease: -2.5, hold: 0, lift: 2.5, climb: 5}}
      rules: |
        if error is negative and error_rate is negative then u is drop
        if error is negative and error_rate is zero then u is ease
        if error is negative and error_rate is positive then u is hold
        if error is zero and error_rate is negative then u is ease
        if error is zero and error_rate is zero then u is hold
        if error is zero and error_rate is positive then u is lift
        if error is positive and error_rate is negative then u is hold
        if error is positive and error_rate is zero then u is lift
        if error is positive and error_rate is positive then u is climb
      ki: 7.5
      kdd: 2.7
      filter_rad_s: 12
      rolloff_rad_s: 13
    yaw:   # a PID whose gains rise while the tail rotor runs in reverse, where it is weak
      type: fuzzy
      inputs:
        u: {range: [-2, 1], sets: [reverse, forward]}
      outputs:
        kp: {range: [0, 10], sets: {same: 0, more: 10}}
        kd: {range: [0, 5], sets: {same: 0, more: 5}}
      rules: |
        if u is reverse then kp is more and kd is more
        if u is forward then kp is same and kd is same
      kp: 21
      ki: 28
      kd: 9
      filter_rad_s: 21
  # The experiment for `anfisd identify`: gains low enough for a rig that is not yet known. The
  # shaping all but removes the fast waves; `c` passes what is left to the motors, to shake them.
  excite:
    pitch:
      type: pid
      kp: 2
      ki: 2.5
      kd: 2
      kdd: 1.2
      c: 3
      filter_rad_s: 15
      rolloff_rad_s: 20
      reference:
        type: sines
        offset: 0.3
        waves:
          - {amplitude: 0.17, hz: 0.031}
          - {amplitude: 0.04, hz: 0.13}
          - {amplitude: 0.58, hz: 0.73, phase_rad: 1.57}
    yaw:
      type: pid
      kp: 3.5
      ki: 1.2
      kd: 2.5
      kdd: 0.7
      c: 2
      filter_rad_s: 20
      rolloff_rad_s: 30
      reference:
        type: sines
        waves:
          - {amplitude: 0.5, hz: 0.043}
          - {amplitude: 0.1, hz: 0.11}
          - {amplitude: 1.8, hz: 1.07, phase_rad: 1.57}

# What `anfisd compare` and `anfisd tune` try. Without this, it is derived from the axes above.
scenarios:
  axes:
    pitch:
      sines:
        type: sines
        offset: 0.35
        waves:
          - {amplitude: 0.12, hz: [0.02, 0.05]}
          - {amplitude: 0.08, hz: [0.05, 0.1]}
          - {amplitude: 0.05, hz: [0.1, 0.2]}
      steps: {type: steps, range: [0.1, 0.6], hold_s: [8, 15]}
      wide: [-0.2, 0.8]
      gust: 0.04
      hold: [0.3, 0.55]
    yaw:
      sines:
        type: sines
        waves:
          - {amplitude: 0.4, hz: [0.02, 0.05]}
          - {amplitude: 0.2, hz: [0.05, 0.1]}
          - {amplitude: 0.08, hz: [0.1, 0.2]}
      steps: {type: steps, range: [-0.6, 0.6], hold_s: [8, 15]}
      wide: [-1, 1]
      gust: 0.02
      hold: [0, 0.5]
  change:
    trms: {scale: {Mg: 1.25, a1: 0.75, b1: 0.75, a2: 0.75, b2: 0.75}}
