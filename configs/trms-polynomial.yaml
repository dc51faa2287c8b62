# The Feedback twin rotor by its older, polynomial model. Pitch is measured from hanging at rest.
# Its rotors are weak: level, at 0.93, is all but out of reach, and moves are slower than on `trms`.
# The gains suit the simulated rig. For a real one, see `anfisd identify` and `anfisd tune`.
rate_hz: 100
driver: sim
controller: anfis
fallback: pid

axes:
  pitch:
    unit: rad
    reference: {type: steps, range: [0.2, 0.5], hold_s: [12, 20]}
    shaping_rad_s: 1
    limits: [-0.25, 1.1]   # a reversed rotor pushes on after the fault, so stop it early
    output: {unit: V, limits: [-2.5, 2.5], slew_per_s: 50}
    watch: {max_speed: 1.5, runaway: 0.45, frozen_s: 2, rest: [-0.1, 0.1], still: 0.04}
  yaw:
    unit: rad
    reference: {type: steps, range: [-0.9, 0.9], hold_s: [12, 20]}
    shaping_rad_s: 1
    limits: [-2.5, 2.5]
    output: {unit: V, limits: [-2.5, 2.5], slew_per_s: 50}
    watch: {max_speed: 1.2, runaway: 0.4, frozen_s: 2, still: 0.04}

drivers:
  sim: {type: sim, plant: trms-polynomial}
  serial:
    type: trms-serial
    port: /dev/anfisd-trms
    gains_chosen: false   # set it once the gains below suit the real rig
    full_scale: 2.5       # the output that gives full drive
    pitch: {counts_per_turn: 2048, encoder_sign: 1, motor_sign: 1}
    yaw: {counts_per_turn: 2048, encoder_sign: 1, motor_sign: 1}

controllers:
  pid:
    pitch: {type: pid, kp: 0.0912, ki: 3.5, kd: 3.89, b: 0.695, filter_rad_s: 19.7,
            filter_damping: 0.2}
    yaw: {type: pid, kp: 1.59, ki: 0.0526, kd: 1.27, b: 0.959, filter_rad_s: 18,
          filter_damping: 0.611}
  anfis:
    pitch:
      type: anfis
      kp: 2.8
      ki: 0.884
      kd: 2.17
      kdd: 1.62
      filter_rad_s: 10.8
      filter_damping: 0.2
      rolloff_rad_s: 7.47
      learning_rad_s: 3.78
      inputs:
        pitch: {centre: 0.35, scale: 0.2, sets: 3}
        pitch_rate: {scale: 0.07, sets: 3}
        pitch_accel: {scale: 0.06}
        pitch_jerk: {scale: 0.08}
        yaw_accel: {scale: 0.15}
    yaw:   # 0.8 of the tuned gains, for margin: each rotor kicks the other axis as it speeds up
      type: anfis
      kp: 1.92
      ki: 0.276
      kd: 1.83
      kdd: 0.329
      filter_rad_s: 12.7
      filter_damping: 0.402
      rolloff_rad_s: 36.1
      learning_rad_s: 2.69
      inputs:
        yaw_rate: {scale: 0.2}
        yaw_accel: {scale: 0.15, sets: 3}
        yaw_jerk: {scale: 0.2}
        pitch: {centre: 0.35, scale: 0.2}
        pitch_rate: {scale: 0.07}
        pitch_accel: {scale: 0.06}
  # The experiment for `anfisd identify`: gains low enough for a rig that is not yet known. The
  # shaping all but removes the fast waves; `c` passes what is left to the motors, to shake them.
  excite:
    pitch:
      type: pid
      kp: 2
      ki: 1.5
      kd: 2.5
      kdd: 0.8
      c: 4
      filter_rad_s: 12
      rolloff_rad_s: 15
      reference:
        type: sines
        offset: 0.35
        waves:
          - {amplitude: 0.15, hz: 0.031}
          - {amplitude: 0.07, hz: 0.13}
          - {amplitude: 0.4, hz: 0.47, phase_rad: 1.57}
    yaw:
      type: pid
      kp: 1
      ki: 0.15
      kd: 1.3
      kdd: 0.15
      c: 3
      filter_rad_s: 12
      rolloff_rad_s: 15
      reference:
        type: sines
        waves:
          - {amplitude: 0.5, hz: 0.043}
          - {amplitude: 0.2, hz: 0.11}
          - {amplitude: 1.6, hz: 0.53, phase_rad: 1.57}

scenarios:
  duration_s: 180
  axes:
    pitch: {wide: [0.1, 0.6]}
    yaw: {wide: [-1.2, 1.2]}
