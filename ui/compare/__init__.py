"""The parts of the Compare page that have controls of their own."""
