"""The estimator: axis -> local effects -> weighted sums -> curve or surface -> band."""
