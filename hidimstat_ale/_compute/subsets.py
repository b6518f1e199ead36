"""The subsets of the rows that get a curve of their own: first groups, then regions."""

from hidimstat_ale._compute.job import Job
from hidimstat_ale._compute.regions import Region, locate_rows
from hidimstat_ale._estimate.local import Subsets
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._inputs.groups import Groups


def groups_of(job: Job, feature: Feature) -> Groups | None:
    """A feature is not grouped by itself."""
    return None if job.groups is None or job.groups.feature == feature else job.groups


def divide(job: Job, feature: Feature, regions: tuple[Region, ...]) -> tuple[Subsets, ...]:
    divisions = []
    if groups := groups_of(job, feature):
        divisions.append(Subsets(groups.codes, len(groups.labels)))
    if regions:
        divisions.append(locate_rows(job.data, regions))
    return tuple(divisions)
