"""Text, and the columns and rows that hold them. Each takes the height that its content needs."""

from typing import Any

from kivy.clock import Clock
from kivy.core.text import Label as CoreLabel
from kivy.effects.scroll import ScrollEffect
from kivy.graphics import BorderImage, Color, Rectangle
from kivy.metrics import dp, sp
from kivy.properties import ColorProperty, NumericProperty, StringProperty
from kivy.uix.boxlayout import BoxLayout
from kivy.uix.scrollview import ScrollView
from kivy.uix.widget import Widget

from mdoc_app.ui import textures, theme
from mdoc_app.ui.theme import Colour, TextStyle

UNSTYLED = {"__no_builder": True}  # Kivy would apply the style of its own class of the same name
_LINE_HEIGHT = 1.12


class Backdrop:
    """A rounded rectangle that stays behind a widget: filled, or just its edge."""

    def __init__(self, widget: Widget, colour: Colour, radius: float = theme.RADIUS, stroke: float = 0):
        with widget.canvas.before:
            self.colour = Color(*colour)
            self._shape = BorderImage(
                texture=textures.corners(int(radius), round(stroke)),
                border=[int(radius)] * 4,
                auto_scale="off",
            )
        widget.bind(pos=self._follow, size=self._follow)
        self._follow(widget)
        widget.__dict__.setdefault("backdrops", []).append(self)  # Kivy's bindings are weak

    def _follow(self, widget: Widget, _: object = None) -> None:
        self._shape.pos = round(widget.x), round(widget.y)
        self._shape.size = round(widget.width), round(widget.height)


class Text(Widget):
    """Text that wraps or, with `fit_width`, takes only the width that it needs. It never reads markup.

    It has three properties where Kivy's Label has forty, so a page is built and freed in much less time.
    """

    text: str = StringProperty()
    color: Colour = ColorProperty()
    font_size: float = NumericProperty()
    width: float

    def __init__(
        self,
        text: str = "",
        style: TextStyle = theme.BODY,
        colour: Colour | None = None,
        align: str = "left",
        fit_width: bool = False,
        one_line: bool = False,
    ) -> None:
        super().__init__(
            size_hint=(None if fit_width else 1, None), size=(0, sp(style.size_sp) * 1.3), **UNSTYLED
        )
        self._fit_width, self._widest = fit_width, 0.0
        self._label = CoreLabel(
            bold=style.bold,
            font_name=style.font,
            halign=align,
            line_height=1 if fit_width or one_line else _LINE_HEIGHT,
            shorten=one_line,
            shorten_from="right",
        )
        with self.canvas:
            self._tint = Color()
            self._shape = Rectangle(size=(0, 0))
        self._draw_soon = Clock.create_trigger(self._draw, -1)
        for name in ("text", "font_size") if fit_width else ("text", "font_size", "width"):
            self.fbind(name, self._draw_soon)
        self.fbind("pos", self._place)
        self.fbind("color", self._place)
        self.text, self.font_size, self.color = text, sp(style.size_sp), colour or theme.palette.ink

    @property
    def is_shortened(self) -> bool:
        """Whether a text of one line was too long for it, and ends in an ellipsis."""
        return bool(self._label.is_shortened)

    def wrap_at(self, widest: float) -> None:
        """Let a text with `fit_width` wrap if it would be wider than `widest`."""
        self._widest = widest
        if self.width > widest or self._label.text_size[0]:
            self._draw_soon()

    def _place(self, *_: object) -> None:
        # Kivy puts all of a line's extra height below it, which would leave the text above its middle.
        drop = (self._label.options["line_height"] - 1) * self.font_size / 2
        self._shape.pos, self._tint.rgba = (round(self.x), round(self.y - drop)), self.color

    def _draw(self, _: float) -> None:
        label, width = self._label, int(self.width)
        label.text, label.options["font_size"] = self.text, self.font_size
        if self._fit_width:
            label.resolve_font_name()
            width = int(self._widest) if 0 < self._widest < label.get_extents(self.text)[0] else 0
        elif width <= 1:  # the layout has yet to give it a width
            return
        label.text_size = width or None, None
        label.refresh()
        size = label.texture.size if self.text else (0, 0)
        self._shape.texture, self._shape.size, self.height = label.texture, size, size[1]
        if self._fit_width:
            self.width = size[0]


class WidgetColumn(BoxLayout):
    """Stacks its children, and is as high as they need. With `fit_width` it is only as wide, too.

    Children that are None are left out, so that a screen can say `Widget() if condition else None`.
    """

    direction = "vertical"

    def __init__(
        self,
        *children: Widget | None,
        gap: float = theme.GAP,
        pad: float | tuple[float, ...] = 0,
        fill: Colour | None = None,
        radius: float = theme.RADIUS,
        min_size: float = 0,
        fit_width: bool = False,
        **options: Any,
    ) -> None:
        self._min_size, self._fit_width = min_size, fit_width
        hint = None if fit_width else 1, None
        defaults = {"size_hint": hint, "size": (0, min_size), "pos_hint": {"center_y": 0.5}}
        super().__init__(
            orientation=self.direction, spacing=gap, padding=pad, **UNSTYLED | defaults | options
        )
        self.backdrop = Backdrop(self, fill, radius) if fill else None
        self.show(*children)

    def show(self, *children: Widget | None) -> None:
        """Replace the children."""
        self.clear_widgets()
        for child in filter(None, children):
            child.pos_hint = {"center_x" if self.direction == "vertical" else "center_y": 0.5}
            self.add_widget(child)

    def do_layout(self, *_: object) -> None:
        if (
            self.width or self._fit_width
        ):  # without a width from its parent, the work would only be done again
            super().do_layout()

    def on_minimum_size(self, *_: object) -> None:
        if self.size_hint_y is None:
            self.height = max(self._min_size, self.minimum_height)
        if self._fit_width:
            self.width = max(self._min_size, self.minimum_width)


class WidgetRow(WidgetColumn):
    direction = "horizontal"


def scrolling(content: Widget, **options: Any) -> ScrollView:
    """Return a view that scrolls `content` up and down."""
    view = ScrollView(do_scroll_x=False, effect_cls=ScrollEffect, scroll_wheel_distance=dp(60), **options)
    view.bar_width = dp(3)
    view.bar_color = view.bar_inactive_color = theme.palette.line  # a fade would redraw the page 30 times
    view.add_widget(content)
    return view


def scroll_view_of(widget: Widget) -> ScrollView | None:
    """Return the scrolling view that holds a widget, if any."""
    holder = widget.parent
    while isinstance(holder, Widget) and not isinstance(holder, ScrollView):
        holder = holder.parent
    return holder if isinstance(holder, ScrollView) else None


def card(*children: Widget | None) -> WidgetColumn:
    return WidgetColumn(*children, pad=theme.MARGIN, fill=theme.palette.surface)


def heading(text: str) -> WidgetColumn:
    return WidgetColumn(Text(text, theme.STRONG), pad=(0, dp(10), 0, 0))


def muted_text(text: str, align: str = "left") -> Text:
    return Text(text, theme.SMALL, theme.palette.muted, align)


def labelled(label: str, control: Widget) -> WidgetColumn:
    return WidgetColumn(Text(label, theme.LABEL, theme.palette.muted), control, gap=dp(5))


def divider() -> Widget:
    """Return a thin horizontal line."""
    line = Widget(size_hint_y=None, height=max(1, int(dp(1))))
    Backdrop(line, theme.palette.raised, radius=0)
    return line


def stretch() -> Widget:
    """Return an empty widget that takes up a row's spare width."""
    return Widget(size_hint_y=None, height=0)


def page_heading(title: str, text: str = "") -> WidgetColumn:
    """Return a large title for the top of a page, with a line of explanation."""
    return WidgetColumn(Text(title, theme.DISPLAY), muted_text(text) if text else None, gap=0)
