package deploy

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/quorum"
)

func masterCommand() *cobra.Command {
	var d daemon
	var peers, dir string
	command := &cobra.Command{
		Use:     "master [flags]",
		Short:   "Run a master, on its own or as a member of a quorum",
		Example: "  master --data-dir /var/lib/gnista/master --host m1 --peers m1:7077,m2:7077,m3:7077",
		Args:    cobra.NoArgs,
	}
	command.Flags().StringVar(&peers, "peers", "", "the quorum's members as `HOST:PORT,...`, alike on each; a master that is not among them waits for 'driver quorum add'")
	command.Flags().StringVar(&dir, "data-dir", "gnista-master", "the `FOLDER` for the log, its snapshots and submitted files")
	return d.declare(command, 7077, 8080, func(ctx context.Context, _ []string) (err error) {
		o := quorum.Options{Host: d.host, Bind: d.bind, Port: d.port, UIPort: d.uiPort, Dir: dir, Conf: d.conf, Logger: d.log}
		if peers != "" {
			if o.Peers, err = standalone.ParseMasters(peers); err != nil {
				return err
			}
		}
		m, err := quorum.Start(o)
		if err != nil {
			return failed(err)
		}
		return failed(errors.Join(m.Wait(ctx), m.Close()))
	})
}
