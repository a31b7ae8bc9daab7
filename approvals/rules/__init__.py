"""Which rules a write matches, and what follows from them."""
