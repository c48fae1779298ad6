"""The constants of sRGB and CIELAB (D65, 2 degree observer). Cheap to import."""

# Linear light is v / SLOPE up to the KNEE, and ((v + OFFSET) / (1 + OFFSET)) ^ POWER above it.
CURVE_KNEE, CURVE_SLOPE, CURVE_OFFSET, CURVE_POWER = 0.04045, 12.92, 0.055, 2.4
TO_XYZ = (
    (0.412453, 0.357580, 0.180423),
    (0.212671, 0.715160, 0.072169),
    (0.019334, 0.119193, 0.950227),
)
WHITE = (0.95047, 1.0, 1.08883)
# A ratio to white is compressed to SLOPE t + 16/116 up to the KNEE, and to its cube root above.
LAB_KNEE, LAB_SLOPE = 0.008856, 7.787
GREY_WEIGHTS = (0.299, 0.587, 0.114)
