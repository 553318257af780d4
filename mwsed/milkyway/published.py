"""The Milky Way's SED as Fielder et al. (2021) published it."""

import numpy as np

from mwsed.milkyway.sed import SED, covariance_of_colors

SOURCE = "Fielder et al. (2021), Tables 2 and 4"

# Table 2: band − r (AB) and its error. Table 1 gives the same SED as luminosities, but disagrees
# with these colours in H, W1 (by 0.36 dex) and W3.
COLORS = {
    "galex_FUV": (4.24, 0.59),
    "galex_NUV": (3.60, 0.38),
    "sdss_u0": (2.14, 0.14),
    "sdss_g0": (0.73, 0.04),
    "sdss_r0": (0.0, 0.0),
    "sdss_i0": (-0.33, 0.03),
    "sdss_z0": (-0.61, 0.06),
    "twomass_J": (-0.89, 0.11),
    "twomass_H": (-1.11, 0.14),
    "twomass_Ks": (-0.78, 0.15),
    "wise_w1": (-0.17, 0.19),
    "wise_w2": (0.41, 0.26),
    "wise_w3": (-0.30, 0.48),
    "wise_w4": (-1.01, 0.70),
}

# Table 3: regressed directly, and so much tighter than differences of the colours above.
WISE_COLORS = {"W1-W2": (-0.57, 0.08), "W2-W3": (0.91, 0.33), "W3-W4": (0.40, 0.49)}

# Table 4 gives M_r − 5 log h; the Galaxy's own mass and SFR assume h = 0.7.
ABS_MAG_R = -20.68 + 5 * np.log10(0.7)
# Table 4 prints 0.53, but Table 1 (0.09 dex) and the bands on either side say 0.23.
ABS_MAG_R_ERR = 0.23


def published_sed() -> SED:
    """The face-on Milky Way in 14 bands: independent colours, and the error of M_r in all."""
    colors, errors = np.array(list(COLORS.values())).T
    return SED(
        bands=tuple(COLORS),
        abs_mag=ABS_MAG_R + colors,
        covariance=covariance_of_colors(ABS_MAG_R_ERR, errors),
        source=SOURCE,
    )


def is_published(sed: SED) -> bool:
    return sed.has_same_numbers(published_sed())
