"""The long history of each house: its days, its flocks, its diary and its incidents."""
