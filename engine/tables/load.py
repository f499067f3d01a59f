from engine.tables.read import Data, load_table, not_a_table

__all__ = ["Data", "load_table", "not_a_table"]
