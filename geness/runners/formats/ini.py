"""INI files, such as `tox.ini` and `setup.cfg`."""


def parse_ini(text: str) -> dict[str, dict[str, str]]:
    """Returns the settings of each section. A file that can't be parsed has none."""
    import configparser  # Most commands load the runners and read no such file.

    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return {}
    return {name: dict(parser[name]) for name in parser.sections()}
