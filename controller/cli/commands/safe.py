from controller.cli import options
from controller.cli.output import print_json
from support.errors import Failure

PANEL = options.HARDWARE_PANEL


def command(
    config_name: options.ConfigName,
    driver: options.DriverName = None,
    controller: options.ControllerName = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Force the outputs safe, with no daemon running. With one, use `anfisd ctl stop`."""
    from controller.runtime.config.reader import load_config
    from drivers.base import in_words
    from drivers.wire.settings import BoardSettings

    config = load_config(config_name, driver, controller, overrides)
    names = [config.driver] if config.physical else []
    if not (names or driver):  # whoever forgot --driver in a hurry means the board that is there
        sections = config.drivers.items()
        names = [
            n for n, each in sections if isinstance(each, BoardSettings) and each.port.exists()
        ]
    problems = []
    for name in names:
        try:
            load_config(config_name, name, controller, overrides).make_driver().make_safe()
        except Exception as error:  # one rig's failure must not keep the next one running
            problems.append(in_words(error))
    if problems:
        raise Failure(f"the outputs are not known to be safe: {'; '.join(problems)}")
    if as_json:
        print_json({"ok": True, "made_safe": names})
    elif names:
        print(f"{', '.join(names)}: the outputs are safe")
    else:
        print(f"nothing was stopped: '{config.driver}' is a simulation; name a rig with --driver")
