from sqlimp.common.settings import Settings
from sqlimp.counting.classes import count_classes
from sqlimp.counting.core import count
from sqlimp.dataset.target import Target
from sqlimp.session import opened
from sqlimp.sql.text import Sql


def test_the_rows_that_meet_a_condition_are_a_target_against_all_the_others(parquet):
    path = parquet({"shop": ["a", "a", "a", "b", "b"], "price": [9, 7, 1, None, 2]})
    with opened(path, Settings()) as session:
        dataset, _ = session.survey(session.choose())
        target = Target.meeting(Sql("price > 5"), dataset.dialect)
        [(_, by_shop)] = count(dataset, [dataset.features[0].by_value()], target)
        assert by_shop.table().tolist() == [[1, 2], [2, 0], [0, 0]]
        assert count_classes(dataset, target.column).class_counts.tolist() == [3, 2]
