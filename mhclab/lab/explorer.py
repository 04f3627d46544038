"""Controls for a rule's shape, chip, constants and plan, with the decision, its times and two pictures beside them."""

from collections.abc import Iterable, Mapping
from typing import Any

import ipywidgets as widgets

from mhclab import chips, ops
from mhclab.arguments import refuse_unknown
from mhclab.custom.projects import ProjectOperator
from mhclab.custom.projects.maps import default_axes, plane_of
from mhclab.errors import KernelError
from mhclab.formatting import html_card, html_warning
from mhclab.lab.explorer_controls import Control, for_argument, for_constant, for_field, labelled, menu
from mhclab.lab.explorer_pictures import MapPicture, TimelinePicture
from mhclab.lab.explorer_times import Question, Times
from mhclab.operators.operator import Operator
from mhclab.rules import Constants, ConstantsSpec, Decision, Rule, Size
from mhclab.rules.tables import INTERPRETED_ROWS
from mhclab.views.decisions import Plane

_USUAL_SIZE = 1024  # for a required argument that the rule's example lacks
# Together these fit the notebook's part of a screen of 1440 × 900.
_CONTROLS_WIDTH, _CONTROLS_HEIGHT, _EXPLANATION_HEIGHT = "320px", "520px", "330px"
_STYLE = """<style>.mhclab-explorer .mhclab { width: 100%; margin: 0 }
.mhclab-explorer .widget-html-content { line-height: 1.45 }
.mhclab-explorer .widget-tab-contents { padding: 6px 2px !important }
.mhclab-explorer .lm-TabBar-tab { flex: 1 1 auto !important; min-width: 0 !important }</style>"""


def explore(
    rule: Any,
    *,
    chip: chips.ChipSpec = None,
    constants: ConstantsSpec = None,
    force: Mapping[str, Any] | None = None,
    **shape: Any,
) -> "Explorer":
    """A live view of an operator or a rule, for a notebook. The other arguments set where the controls start."""
    if isinstance(rule, str) and rule.partition(".")[0] in ops.names() and ".py" not in rule:
        rule = ops.rule_of(rule)
    if isinstance(rule, Rule):
        rule = rule.for_chip(chip)
        op = ops.get(rule.name.partition(".")[0]) if rule.built_in else getattr(rule, "operator", None)
    else:
        rule = (op := ops.get(rule, chip)).rule
    kind = ProjectExplorer if isinstance(op, ProjectOperator) else Explorer
    return kind(op, rule, chips.chip(chip or rule.default_chip), rule.resolve(constants), force or {}, shape)


class Explorer(widgets.HBox):
    """`controls` has the widgets by name: each argument, "chip", "constant NAME", "force FIELD", "map x" and so on."""

    _searches_unasked = True

    def __init__(
        self,
        op: Operator | None,
        rule: Rule,
        chip: chips.Chip,
        constants: Constants,
        force: Mapping[str, Any],
        shape: Mapping[str, Any],
    ) -> None:
        refuse_unknown(f"{rule.name} has no argument", shape, rule.arguments)
        refuse_unknown(f"{rule.name} cannot force", force, rule.plan_fields)
        self.op, self.rule, self.constants = op, rule, constants
        self.decision: Decision | None = None
        self._shape = self._shape_controls(shape, chip)
        self._chip = menu("chip", {name: chips.chip(name) for name in chips.names()} | {chip.name: chip}, chip)
        policies_first = sorted(constants, key=lambda constant: constant.kind != "policy")
        self._constants = {constant.name: for_constant(constant) for constant in policies_first}
        self._forced = {p.name: for_field(p, force.get(p.name)) for p in rule.forcible}
        sizes, fields = self._map_choices()
        self._map_menus = {
            "map x": menu("map x", labelled(sizes), next(iter(sizes), None)),
            "map y": menu("map y", {**labelled(sizes), "nothing": None}, (*sizes, None, None)[1]),
            "map shows": menu("map shows", labelled(fields), rule.map_field or next(iter(fields), None)),
        }
        named = {**self._shape, "chip": self._chip, **self._map_menus}
        named |= {f"constant {name}": control for name, control in self._constants.items()}
        named |= {f"force {name}": control for name, control in self._forced.items()}
        self.controls: dict[str, Any] = {name: control.widget for name, control in named.items()}

        self.explanation = widgets.HTML(layout=widgets.Layout(max_height=_EXPLANATION_HEIGHT, overflow="auto"))
        self.times, self.map = Times(self._searches_unasked), MapPicture()
        self.timeline = TimelinePicture(self.times)
        super().__init__([self._tabs(), self._answer()], layout=widgets.Layout(align_items="flex-start"))
        self.add_class("mhclab-explorer")
        if rule.built_in:  # A table this long loads the compiled rule, which would otherwise stall a later move.
            rule.table({name: [value] * (INTERPRETED_ROWS + 1) for name, value in self._arguments().items()}, chip)
        self._updating = False
        self.update()
        for name, control in self.controls.items():
            control.observe(lambda _, name=name: self.update(name), "value")

    def update(self, moved: str = "") -> None:
        if self._updating:  # one control is following another
            return
        self.times.stop()
        self._updating = True
        try:
            with self.times.lock:
                self._update(moved)
        finally:
            self._updating = False

    def _update(self, moved: str) -> None:
        chip, force, question = self._chip.read(), _values(self._forced), None
        try:
            self.constants = self.constants.replace(**_values(self._constants))
            self.decision = self._decide(moved, chip=chip, constants=self.constants, force=force)
            self.explanation.value = str(self.decision.explain()._repr_html_())
        except Exception as error:  # a user's rule may raise anything, and a widget's callback would hide it
            self.decision = None
            cause = error if isinstance(error, ValueError | TypeError | KernelError) else repr(error)
            self.explanation.value = str(html_card(f"{self.rule.name} has no plan", html_warning(cause)))
        x, y, field = (control.read() for control in self._map_menus.values())
        if x and field:
            self.map.show(lambda: self._plane(x, y, field))
        else:
            self.map.refuse("There is no size to draw a map over.")
        if self.op and self.decision:
            question = Question(
                self.op, self._arguments(), chip, self.constants, force if self.op.rule is self.rule else {}
            )
        self.timeline.show(question, f"{'There is no plan' if self.op else 'This rule has no kernel'} to simulate.")

    def _shape_controls(self, shape: Mapping[str, Any], chip: chips.Chip) -> dict[str, Control]:
        rule, ranges = self.rule, self.op.ranges if self.op else {}
        listed = {name: values[0] for name, values in ranges.items() if isinstance(values, list)}
        start = dict.fromkeys(rule.arguments, _USUAL_SIZE) | listed | rule.defaults | {**rule.example, **shape}
        return {p.name: for_argument(p, start[p.name]) for p in rule.parameters if p.name in rule.arguments}

    def _map_choices(self) -> tuple[list[str], list[str]]:
        """The sizes that a map can span, with the default two first, and the fields that it can show."""
        names = dict.fromkeys([*self.rule.example, *self.rule.arguments])
        return [name for name in names if isinstance(self._shape[name].widget, widgets.IntText)], list(self.rule.fields)

    def _arguments(self) -> dict[str, Any]:
        return _values({name: control for name, control in self._shape.items() if name in self.rule.arguments})

    def _decide(self, moved: str, **settings: Any) -> Decision:
        return self.rule(**self._arguments(), **settings)

    def _plane(self, x: str, y: str | None, field: str) -> Plane:
        return Plane(self.rule, x, y, field, self._arguments(), self._chip.read(), self.constants)

    def _tabs(self) -> widgets.Tab:
        def page(controls: Iterable[Control]) -> widgets.VBox:
            layout = widgets.Layout(max_height=_CONTROLS_HEIGHT, overflow="hidden auto")
            return widgets.VBox([control.row for control in controls], layout=layout)

        pages = {
            "Shape": [*self._shape.values(), self._chip],
            "Constants": list(self._constants.values()),
            "Force": list(self._forced.values()),
            "Map": list(self._map_menus.values()),
        }
        pages = {title: controls for title, controls in pages.items() if controls}
        layout = widgets.Layout(width=_CONTROLS_WIDTH, flex="none", margin="0 8px 0 0")
        return widgets.Tab([page(controls) for controls in pages.values()], titles=list(pages), layout=layout)

    def _answer(self) -> widgets.VBox:
        times = widgets.HBox([self.times.widget, self.times.button, self.timeline.button, widgets.HTML(_STYLE)])
        pictures = widgets.HBox(
            [self.map.widget, self.timeline.widget], layout=widgets.Layout(align_items="flex-start")
        )
        parts = [times, self.explanation, pictures, self.timeline.summary]
        return widgets.VBox(parts, layout=widgets.Layout(flex="1 1 0", min_width="0"))

    def __repr__(self) -> str:
        return f"<explorer of {self.rule.name}: its controls need a running notebook>"


class ProjectExplorer(Explorer):
    """A project's arguments are whole shapes, such as "512x8192". Each axis gets a slider, and the two stay in step."""

    rule: Any
    _searches_unasked = False  # each other plan needs a build, during which no control would answer

    def _shape_controls(self, shape: Mapping[str, Any], chip: chips.Chip) -> dict[str, Control]:
        has_inputs = not self.rule.project.definition.input_names.isdisjoint(shape)
        start = shape if has_inputs else {**self.rule.example, **shape}
        self._last_accepted = last = self.rule(**start, chip=chip, constants=self.constants)
        sliders = {name: for_argument(Size(name, least=0), axis.size) for name, axis in last.axes.items()}
        shown = [parameter for parameter in self.rule.parameters if parameter.name in (*last.shape, "dtype")]
        return sliders | {
            parameter.name: for_argument(parameter, last.shape.get(parameter.name)) for parameter in shown
        }

    def _map_choices(self) -> tuple[list[str], list[str]]:
        last = self._last_accepted
        first = filter(None, default_axes(last, None, None)) if last.axes else ()
        return list(dict.fromkeys([*first, *last.axes])), list(dict.fromkeys([*last.fields, *last.tiling_fields]))

    def _decide(self, moved: str, **settings: Any) -> Decision:
        last = self._last_accepted
        if moved in last.axes and moved not in self.rule.arguments:
            sizes = {name: max(self._shape[name].read(), 0) for name in last.axes if name in self._shape}
            resized = last.resized(sizes)
            for name in {
                place.argument for axis in last.axes.values() for place, _ in axis.places
            } & self._shape.keys():
                self._shape[name].widget.value = resized[name]
        self._last_accepted = decision = self.rule(**self._arguments(), **settings)
        for name, axis in decision.axes.items():
            if name in self._shape:
                self._shape[name].widget.value = axis.size
        return decision

    def _plane(self, x: str, y: str | None, field: str) -> Plane:
        return plane_of(self._last_accepted, x, y, field)


def _values(controls: Mapping[str, Control]) -> dict[str, Any]:
    """Without those that are left out."""
    return {name: value for name, control in controls.items() if (value := control.read()) is not None}
