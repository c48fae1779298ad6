"""The formula by which a flight shows best where its crop stands."""

from cropline.methods.plots.planning import FlightPlan

# Formulas in which plants are high, each divided by the least change that can be seen in it.
# Brightness is not used, as it would follow the shadows. The formula for a colour camera shows
# green, yellow and brown plants alike.
OF_COLOUR = ("NDVI/0.02", "(G - B + 0.5*(G - R))/(R + G + B)/0.005")
SIGNALS = (*OF_COLOUR, "surface/0.01", "(0 - T)/0.1")


def crop_signal(plan: FlightPlan) -> tuple[int, str]:
    """The number of the sensor that shows the crop best, and the formula to see it by."""
    located = bool(plan.sensors[0].grid.crs)
    for formula in SIGNALS:
        for number in plan.sensors_for(formula):
            if bool(plan.sensors[number].grid.crs) == located:
                return number, formula
    return 0, f"{plan.sensors[0].bands[0].role}/0.001"
