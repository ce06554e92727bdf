package upkeep

// StepRows is small, so that small tables take many steps to load.
const StepRows = 8

func init() { maxStepRows = StepRows }
