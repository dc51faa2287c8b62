# The Inteco TRAS. Pitch is measured from hanging at rest, so level is 0.49. Outputs are PWM.
# The gains suit the simulated rig. For a real one, see `anfisd identify` and `anfisd tune`.
rate_hz: 100
driver: sim
controller: anfis
fallback: pid

axes:
  pitch:
    unit: rad
    reference: {type: steps, range: [0.2, 0.7], hold_s: [8, 15]}
    shaping_rad_s: 2
    limits: [-0.15, 1.3]   # a reversed rotor pushes on after the fault, so stop it early
    output: {limits: [-1, 1], slew_per_s: 20}
    watch: {max_speed: 1.2, runaway: 0.2, frozen_s: 1, rest: [-0.12, 0.12]}
  yaw:
    unit: rad
    reference: {type: steps, range: [-0.6, 0.6], hold_s: [8, 15]}
    shaping_rad_s: 2
    limits: [-2.5, 2.5]
    output: {limits: [-1, 1], slew_per_s: 20}
    watch: {max_speed: 1.8, runaway: 0.3, frozen_s: 1.5}

drivers:
  sim: {type: sim, plant: tras}
  serial:
    type: trms-serial
    port: /dev/anfisd-trms
    gains_chosen: false   # set it once the gains below suit the real rig
    full_scale: 1         # the output that gives full drive
    pitch: {counts_per_turn: 4096, encoder_sign: 1, motor_sign: 1}
    yaw: {counts_per_turn: 4096, encoder_sign: 1, motor_sign: 1}

controllers:
  pid:
    pitch: {type: pid, kp: 0.46, ki: 6.49, kd: 2.39, b: 0.868, filter_rad_s: 30.4,
            filter_damping: 0.2}
    yaw: {type: pid, kp: 2.56, ki: 1.56, kd: 1.8, b: 0.96, filter_rad_s: 29,
          filter_damping: 0.244}
  anfis:
    pitch:
      type: anfis
      kp: 4.13
      ki: 4.93
      kd: 2.79
      kdd: 0.631
      filter_rad_s: 17.3
      filter_damping: 0.2
      rolloff_rad_s: 11.5
      learning_rad_s: 2.67
      covariance: 62
      inputs:
        pitch: {centre: 0.45, scale: 0.3, sets: 3}
        pitch_rate: {scale: 0.2, sets: 3}
        pitch_accel: {scale: 0.3}
        pitch_jerk: {scale: 0.5}
    yaw:
      type: anfis
      kp: 4.15
      ki: 2.28
      kd: 2.84
      kdd: 0.509
      filter_rad_s: 19.3
      filter_damping: 0.203
      rolloff_rad_s: 6.95
      learning_rad_s: 3
      inputs:
        yaw_rate: {scale: 0.3}
        yaw_accel: {scale: 0.4, sets: 3}
        yaw_jerk: {scale: 0.6}
        pitch: {centre: 0.45, scale: 0.3, sets: 3}
        pitch_rate: {scale: 0.2}
  # The experiment for `anfisd identify`: gains low enough for a rig that is not yet known. The
  # shaping all but removes the fast waves; `c` passes what is left to the motors, to shake them.
  excite:
    pitch:
      type: pid
      kp: 0.6
      ki: 0.5
      kd: 0.6
      kdd: 0.25
      c: 3
      filter_rad_s: 15
      rolloff_rad_s: 20
      reference:
        type: sines
        offset: 0.45
        waves:
          - {amplitude: 0.25, hz: 0.031}
          - {amplitude: 0.07, hz: 0.13}
          - {amplitude: 0.1, hz: 0.53, phase_rad: 1.57}
          - {amplitude: 0.35, hz: 0.83, phase_rad: 1.57}
    yaw:
      type: pid
      kp: 1.8
      ki: 0.4
      kd: 1.6
      kdd: 0.35
      c: 2
      filter_rad_s: 20
      rolloff_rad_s: 30
      reference:
        type: sines
        waves:
          - {amplitude: 0.5, hz: 0.043}
          - {amplitude: 0.15, hz: 0.11}
          - {amplitude: 0.12, hz: 0.47, phase_rad: 1.57}
          - {amplitude: 1.2, hz: 1.07, phase_rad: 1.57}
