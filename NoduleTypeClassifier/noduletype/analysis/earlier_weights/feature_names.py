"""The names of the features that only earlier weights use. Those that end in `_hu` are in hundreds of HU."""

RULE = "rule"  # the source of the type rule's probabilities
REGRESSOR = "measured"  # the source of the ratings that are estimated from measurements
PRESENCE_AT_CENTER = "densenet.presence_at_center"  # the log-odds of a nodule there; needs no outline

# The `axial` features describe the nodule's widest axial slices, in rings from its middle outward.
RINGS = ("core", "inner", "rim", "skirt", "halo", "beyond")  # the outline runs between rim and skirt
EDGE_RINGS = ("rim", "skirt", "halo")
LEVELS_HU = (-700, -600, -500, -400, -300, -200, -100, 0)
