package conf

const monitoring Area = "Monitoring"

// Settings of the web pages, the JSON API and the metrics.
var (
	AppName = monitoring.String("spark.app.name", "",
		"The name under which the application is shown.")
	UIEnabled = monitoring.Bool("spark.ui.enabled", "true",
		"Whether a driver and its executors serve pages, metrics and health checks.")
	UIHost = monitoring.String("gnista.ui.host", "127.0.0.1",
		"The address on which a process serves its pages, metrics and health checks.")
	UIPort = monitoring.Int("spark.ui.port", "4040",
		"The port of the driver's pages; 0 takes a free one, as executors always do.").Where(Between(0, 65535))
	PortMaxRetries = monitoring.Int("spark.port.maxRetries", "16",
		"How many of the following ports are tried if `spark.ui.port` is taken, before a free one is.").Where(Between(0, 1000))
	UIToken = monitoring.String("gnista.ui.token", "",
		"The bearer token for the API and the metrics. With `spark.authenticate` and no token, they are closed.").AsSecret()
	UITokenFile = monitoring.String("gnista.ui.token.file", "",
		"A file that holds that token.")
)
