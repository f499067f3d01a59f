"""The tabs of the Error analysis page."""
