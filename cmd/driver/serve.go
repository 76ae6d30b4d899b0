package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/gnista-io/gnista/internal/connect"
)

func serveCommand() *cobra.Command {
	var flags applicationFlags
	command := &cobra.Command{
		Use:   "serve [flags]",
		Short: "Serve Spark Connect, for PySpark programs",
		Long: "Serve Spark Connect until SIGINT or SIGTERM, which stops every session's streams cleanly.\n" +
			`A program connects with SparkSession.builder.remote("sc://127.0.0.1:15002").`,
		Example: "  driver serve --master 'local[4]' --conf spark.connect.grpc.binding.port=15002",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := interruptible(command.Context())
			defer stop()
			app, err := flags.start(ctx, command.CommandPath())
			if err != nil {
				return err
			}
			server, err := connect.Start(connect.Options{Engine: app.engine, Conf: app.Conf(), Logger: slog.Default()})
			if err == nil {
				slog.Info("serving Spark Connect", "url", "sc://"+server.Address())
				<-ctx.Done()
				err = server.Close()
			}
			return failed(app.close(err))
		},
	}
	flags.declare(command.Flags())
	return command
}
