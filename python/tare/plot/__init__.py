"""Pictures of tare's files. tare.plot.pictures draws them, and needs the extra tare-pmc[plot]."""

KINDS = {
    "cost": "box plots by event count, from `tare cost --events 1-4 --json`",
    "calibration": "the line whose slope is a sample's cost, from `tare calibrate --json`",
    "prediction": "predicted against measured time, from files of `tare plan --verify --json`",
    "regions": "regions, from the output of one run or of several",
    "comparison": "which command is better, from `tare compare --json`",
    "roofline": "FLOP/s under the peaks that you give, from `tare run -M roofline`",
    "flame": "a flame graph, from a recording",
    "requests": "request latency with the slow ones marked, from a recording",
}
FORMATS = (".png", ".svg", ".html")
