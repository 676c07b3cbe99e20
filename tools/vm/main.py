# SPDX-License-Identifier: MIT
"""npu-vm from its arguments to its exit status."""

import os

from . import options, request
from .errors import status_of
from .kept import client
from .layout import Layout


def _dispatch(layout: Layout, chosen: options.Options) -> int:
    if chosen.stop:
        return client.stop(chosen.stop)
    wanted = request.of_this_process(chosen)
    if chosen.enter:
        return client.enter(chosen.enter, wanted, chosen.timeout)

    # A command in a kept guest should not wait for these to be imported.
    from . import launch, machine, run
    from .kept import daemon

    if chosen.start:
        return daemon.start(chosen.start, layout, chosen, wanted)
    command = launch.prepare(wanted, chosen)
    return run.run(machine.assemble(layout, chosen, command), command)


def _open_standard_streams() -> None:
    """Otherwise a socket could take the place of a closed one."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def main(layout: Layout, arguments: list[str]) -> int:
    _open_standard_streams()
    return status_of(lambda: _dispatch(layout, options.parse(arguments, layout.version)))
