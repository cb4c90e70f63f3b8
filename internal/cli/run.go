package cli

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"cordon/internal/cores"
	"cordon/internal/guard/catalog"
	"cordon/internal/guard/console"
	"cordon/internal/guard/gateway"
	"cordon/internal/guard/workshop"
)

func runCommand() *cobra.Command {
	var flags grantFlags
	cmd := &cobra.Command{
		Use:   "run NAME|POLICY [flags] [-- SERVER_ARGS]",
		Short: "Run one guarded server on stdio",
		Long: "Run one guarded server on stdio. This is the command for your client's config.\n\n" +
			"The flags add to the policy for this run alone, and SERVER_ARGS replace its arguments.",
		Example: "  cordon run weather\n  cordon run files/policy.yaml --mount ~/notes:rw",
		Args:    wantArgs(1, 1),
		RunE: withRegistry(func(cmd *cobra.Command, args []string, r *catalog.Registry) error {
			grants, err := flags.grants(cmd, args)
			if err != nil {
				return err
			}
			ref, err := r.Find(args[0], grants)
			if err != nil {
				return err
			}
			if err := r.FindRuntimes(); err != nil {
				return err
			}
			g, err := gateway.New(r, gateway.Options{Only: &ref, Desktop: true, Stderr: os.Stderr})
			if err != nil {
				return err
			}
			defer g.Close()
			// A client that goes away must not cost the server its time to save, or the log its last lines.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			cores.KeepToOne()
			return g.ServeStdio(cmd.Context(), os.Stdin, os.Stdout)
		}),
	}
	flags.register(cmd)
	return cmd
}

func serveCommand() *cobra.Command {
	var listen, admin string
	var hosts []string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Put all added servers behind one Streamable HTTP endpoint",
		Args:  wantArgs(0, 0),
		RunE: withRegistry(func(cmd *cobra.Command, _ []string, r *catalog.Registry) error {
			if err := r.FindRuntimes(); err != nil {
				return err
			}
			shop := workshop.New(cmd.Context(), r, os.Stderr)
			defer shop.Close()
			g, err := gateway.New(r, gateway.Options{Stderr: os.Stderr, Desktop: true, Providers: []func() []gateway.Tool{shop.Tools}})
			if err != nil {
				return err
			}
			defer g.Close()
			site, err := g.Listen(cmd.Context(), listen, admin, hosts)
			if err != nil {
				return err
			}
			pages := console.New(r, site.AdminAddress)
			site.Admin.Handle("/", pages)
			fmt.Fprintf(cmd.OutOrStdout(), "gateway  http://%s/mcp (`cordon token` prints its bearer token)\nconsole  %s\nmetrics  http://%s/metrics\n",
				site.Address, pages.Link(), site.AdminAddress)
			return site.Serve(cmd.Context())
		}),
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:8700", "serve /mcp and /healthz at `ADDR`")
	cmd.Flags().StringVar(&admin, "admin", "127.0.0.1:8701", "serve the owner's pages and /metrics at the loopback `ADDR`")
	cmd.Flags().StringArrayVar(&hosts, "host", nil, "accept `NAME` as the Host of a request, and let --listen be more than loopback")
	return cmd
}

func tokenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "token",
		Short: "Print the bearer token of `cordon serve`",
		Args:  wantArgs(0, 0),
		RunE: withRegistry(func(cmd *cobra.Command, _ []string, r *catalog.Registry) error {
			token, err := r.Token(cmd.Context())
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), token)
			}
			return err
		}),
	}
}
