package main

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const manualEnd = `.SH EXIT STATUS
.TP
.B 0
Nothing at or above \-\-fail\-on was found.
.TP
.B 1
Something was.
.TP
.B 2
Bad usage, or cordon itself could not work.
.TP
.B 3
The run was incomplete, and nothing at or above \-\-fail\-on was found.
.SH ENVIRONMENT
.TP
.B CORDON_HOME
The folder for state and cache, in place of the XDG folders.
.TP
.B NO_COLOR
Turns colour off.
.SH SEE ALSO
The manual in /usr/share/doc/cordon, which lists every setting.
`

// manual writes cordon(1) from the commands themselves, so that it cannot fall behind them.
func manual(root *cobra.Command, version string) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, ".TH CORDON 1 %s \"cordon %s\"\n.ad l\n.nh\n.SH NAME\ncordon \\- %s\n", stamp().Format("2006-01-02"), version, roff(root.Short))
	out.WriteString(".SH SYNOPSIS\n.B cordon\n.I COMMAND\n[flags]\n.SH OPTIONS\n")
	writeFlags(&out, root.PersistentFlags())
	out.WriteString(".SH COMMANDS\n")
	writeCommands(&out, root)
	return append(out.Bytes(), manualEnd...)
}

func writeCommands(out *bytes.Buffer, parent *cobra.Command) {
	for _, command := range parent.Commands() {
		if !command.IsAvailableCommand() {
			continue
		}
		if command.Runnable() {
			fmt.Fprintf(out, ".SS %s\n%s\n", roff(command.UseLine()), roff(cmp.Or(command.Long, command.Short)))
			writeFlags(out, command.NonInheritedFlags())
			if command.Example != "" {
				fmt.Fprintf(out, ".PP\n.nf\n%s\n.fi\n", roff(command.Example))
			}
		}
		writeCommands(out, command)
	}
}

func writeFlags(out *bytes.Buffer, flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		switch flag.DefValue {
		case "", "false", "0", "0s", "[]":
		default:
			usage += " (default " + flag.DefValue + ")"
		}
		fmt.Fprintf(out, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff("--"+flag.Name), strings.ToUpper(value), roff(usage))
	})
}

func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n.", "\n\\&.").Replace(text)
}
