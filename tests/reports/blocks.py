"""Read the blocks that a section yields."""

from harness import Figure, Table, Text

HOSTILE_COLUMN = "=<img src=x onerror=alert(1)> $\\frac{ 50% & _β"
HOSTILE_CLASS = "[@<b>ill</b> $x^ #|日"


def get_block(section, source, block_type, name):
    for block in section.build_blocks(source):
        if isinstance(block, block_type) and block.name == name:
            return block
    raise AssertionError(f"{section.__name__} yields no {block_type.__name__} {name!r}")


def get_table(section, source, name):
    return get_block(section, source, Table, name)


def get_figure(section, source, name):
    return get_block(section, source, Figure, name).figure


def get_text(section, source):
    blocks = section.build_blocks(source)
    return "\n".join(block.text for block in blocks if isinstance(block, Text))
