package conf

import "time"

const pythonArea Area = "Python"

// Settings of how Python code runs.
var (
	Python = pythonArea.String("spark.pyspark.python", "",
		"The interpreter that runs Python code, on every machine. If unset, `PYSPARK_PYTHON` there, or else `python3`.")
	DriverPython = pythonArea.String("spark.pyspark.driver.python", "",
		"The interpreter that runs `job.py` itself. If unset, `PYSPARK_DRIVER_PYTHON`, or else that of `spark.pyspark.python`.")
	_ = pythonArea.Int("spark.sql.execution.arrow.maxRecordsPerBatch", "10000",
		"The most rows in one of the frames or batches that a Python function iterates over; 0 for no limit.")
	PythonIdleTimeout = pythonArea.Duration("gnista.python.idleTimeout", "10m",
		"How long a Python worker is kept for its session's next task.", time.Second).Where(NotNegative)
)
