"""What budwood does besides a search. Each folder has one feature whole: its logic, its run and its report."""
