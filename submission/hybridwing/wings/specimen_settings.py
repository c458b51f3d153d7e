"""The tuned numbers of the finder of specimens. They are saved with each model."""

from dataclasses import dataclass

from hybridwing.saved.settings import added_later
from hybridwing.wings.finder import FinderSettings
from hybridwing.wings.geometry import WING_BASES
from hybridwing.wings.networks import WIDTHS


@dataclass(frozen=True, kw_only=True)
class SpecimenFinderSettings(FinderSettings):
    """Adds the numbers for pinned specimens, and for looking closer."""

    min_core_pixels: int = 30
    poor_overlap: float = 0.68
    full_overlap: float = 0.92
    search_side: int = 192  # A picture is searched at this many pixels squared, in its own shape.
    decode_side: int = 320
    closer_looks: int = 2
    min_zoom: float = 1.5  # A closer look must enlarge the wings this much to be worth its time.
    margin: float = 0.12  # Around the wings in a closer look, as a share of their extent.
    detached_wing_share: float = 0.045  # Of a closer look, so that a wing is not shown too large.
    min_wing_pixels: float = 400.0  # With fewer in all, the search is repeated at twice the side.
    min_speck_pixels: int = 6
    min_speck_share: float = 0.12  # Of the largest shape.
    thorax_level: float = 0.4
    min_thorax_share: float = 0.004  # Of the wings' area.
    second_thorax_share: float = 0.35  # Of the first's area.
    pinned_core_erosion: int = 2
    max_stray_share: float = 0.35  # Of wing pixels that belong to no wing of a pinned specimen.
    spare_wing_quality: float = 0.5  # Two further wings this good are another specimen's.
    # This share of the backdrop must be close to its main colour, or to that of its oddest part.
    backdrop_quantile: float = 0.65
    second_colour_share: float = 0.3
    min_wing_length: float = 24.0  # In the photo's own pixels.
    wing_bases: tuple[tuple[float, float], ...] = tuple(map(tuple, WING_BASES.tolist()))
    # A pair that is turned over looks like the other side's. The method then says if it is one.
    accepts_twin_pairs: bool = added_later(True, released=False)
    sure_pose: float | None = added_later(0.9, released=None)  # See `read_poses`.
    quick_resize: bool = added_later(True, released=False)  # See `resized`.
    widths: tuple[int, ...] = added_later((8, 16, 40, 64, 96), released=WIDTHS)  # Of the segmenter.
    # A detached wing's core is this surely wing. A stain or a scribble is only likely to be.
    sure_wing: float = added_later(0.99, released=0.5)
    # One side alone fills the frame as no wing of a whole specimen does. If its wings reach further
    # from the thorax than the second of these, they are searched again at the first.
    wing_reaches: tuple[float, float] | None = added_later((110.0, 155.0), released=None)
    # Four pinned wings of this mean quality may lie on anything, such as several labels.
    spread_quality: float | None = added_later(0.9, released=None)
