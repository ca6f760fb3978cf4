"""What tracks do in relation to one another.

Encounters take three steps. `Scatter` sends each segment to the regions that it comes near. In each region
`Meet` pairs the segments that are close in place and time, and traces the stretches for which they are in range.
`Encounters`, keyed by pair, joins those stretches into periods.
"""
