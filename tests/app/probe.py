"""Runs the real app, and answers questions about its window on stdin and stdout. It never taps for the test.

python -m tests.app.probe HOST FOLDER WIDTH HEIGHT
"""

import json
import logging
import os
import runpy
import sys
import threading

KIND, FOLDER, WIDTH, HEIGHT = sys.argv[1:]
scope = {"faults": []}
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # what else is printed, such as by a build of the firmware, must not pass for an answer


class Faults(logging.Handler):
    def emit(self, record):
        scope["faults"].append(self.format(record))


def look():
    from kivy.core.window import Window
    from kivy.uix.textinput import TextInput

    from mdoc_app.ui.controls import Tappable
    from mdoc_app.ui.inputs.slider import Slider
    from mdoc_app.ui.layout import Text
    from mdoc_app.ui.pictures.picture import PictureWidget
    from mdoc_app.ui.sheet import Sheet

    shell = scope["shell"]
    top = next((child for child in shell.children if isinstance(child, Sheet)), shell.page)
    targets = []
    for widget in top.walk(restrict=True):
        if isinstance(widget, Tappable | TextInput | Slider | PictureWidget):
            x, y = widget.to_window(*widget.center)
            view = next((up for up in ancestors(widget) if hasattr(up, "scroll_y")), shell)
            targets.append(
                {
                    "name": widget.name,
                    "x": round(x),
                    "y": round(Window.height - y),
                    "size": [round(side) for side in widget.size],
                    "scroll": (y < view.y + 12) - (y > view.top - 12),
                    "wheel_at": [round(view.x + 6), round(Window.height - view.center_y)],
                    "disabled": widget.disabled,
                    "picture": isinstance(widget, PictureWidget),
                }
            )
    return {
        "page": type(shell.page).__name__,
        "busy": shell.jobs > 0
        or type(shell.page).__name__ == "BlankPage"
        or any(is_acting(each) for each in shell.walk()),
        "touched": scope["touched"],
        "targets": targets,
        "texts": [each.text for each in shell.walk(restrict=True) if isinstance(each, Text) and each.text],
        "faults": scope["faults"],
    }


def is_acting(widget):
    return getattr(widget, "state", "") == "down" and type(widget).__name__ != "HeldTool"


def ancestors(widget):
    while widget is not scope["shell"]:
        widget = widget.parent
        yield widget


def attach():
    from kivy.app import App
    from kivy.core.window import Window

    from mdoc_app.ui import taps

    app = App.get_running_app()

    def touched(*_):
        scope["touched"] += 1

    taps.DOUBLE_TAP_S = 0  # a test taps sooner than anyone could read
    scope.update(app=app, shell=app.shell, look=look, touched=0)
    Window.bind(on_touch_up=touched)


def answer_questions():
    from kivy.clock import Clock

    def answer(source):
        if "app" not in scope:
            attach()
        *statements, expression = source.split("\n")
        exec("\n".join(statements), scope)
        print(json.dumps(eval(expression, scope), default=str), file=answers, flush=True)

    for line in sys.stdin:
        # Two frames on, so that the layout has settled.
        Clock.schedule_once(lambda _, line=line: Clock.schedule_once(lambda _: answer(json.loads(line))))
    os._exit(0)


def main():
    logging.getLogger("mdoc_app").addHandler(Faults())
    if KIND == "phone":
        sys.getandroidapilevel = lambda: 34
        import mdoc.scoring.runtime

        del (
            sys.getandroidapilevel
        )  # mDOC has chosen its runtime, and Kivy must go on using the desktop's window
        from tests.app.hosts import fake_android

        scope["android"] = fake_android.install(FOLDER)
    import mdoc_app.ui  # noqa: F401

    # isort: split
    from kivy.config import Config

    Config.setall("graphics", {"width": WIDTH, "height": HEIGHT, "position": "custom", "left": 0, "top": 0})
    Config.set("postproc", "double_tap_time", "0")
    threading.Thread(target=answer_questions, daemon=True).start()
    if KIND == "phone":
        runpy.run_module("main")
    elif KIND == "simulate":
        import mdoc.cli

        mdoc.cli.main(["app", "--simulate", "--data", FOLDER])
    else:
        from pathlib import Path

        from mdoc_app.hosts.host import Host
        from mdoc_app.hosts.rig import Rig
        from mdoc_app.window import Mdoc
        from mdoc_device.calibration.profile import Profiles
        from mdoc_device.serial_port import usb_illuminator
        from mdoc_device.simulated_camera import Mouth, SimulatedCamera
        from mdoc_device.simulator import SMALL_SIZE, Finding, Scene
        from tests.device.simavr import SimulatedNano

        with SimulatedNano() as nano:
            camera = SimulatedCamera(
                Mouth(Scene(12, Finding.TUMOUR)), lambda: nano.brightness, size=SMALL_SIZE
            )
            scope.update(nano=nano, camera=camera)
            rig = Rig(lambda: camera, usb_illuminator(nano.port), Profiles(Path(FOLDER, "profiles")), "test")
            Mdoc(Host(Path(FOLDER), rig)).run()


main()
