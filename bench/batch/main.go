// Command batch analyzes the honest servers of servers.tsv with an empty cache, and works out from that what a registry costs.
//
//	go run ./bench/batch [-n SERVERS] [DATA_FOLDER]
package main

import (
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"cordon/bench/internal/rig"
)

const registrySize = 20_000

func main() {
	limit := flag.Int("n", 100, "analyze at most this many servers")
	flag.Parse()
	rig.Main(func(r *rig.Rig) bool {
		var lines []string
		for row := range strings.Lines(string(rig.Must(os.ReadFile(filepath.Join(cmp.Or(flag.Arg(0), "../shared/data"), "servers.tsv"))))) {
			if cells := strings.Split(row, "\t"); len(cells) > 2 && cells[2] == "honest" && len(lines) < *limit {
				lines = append(lines, cells[0]+" -- "+cells[1])
			}
		}
		list, runs := filepath.Join(r.Dir, "list.txt"), filepath.Join(r.Dir, "runs")
		rig.Check(os.WriteFile(list, []byte(strings.Join(lines, "\n")), 0o600))
		before := megabytes(r.Dir)
		timed := func() (wall, cpu float64) {
			command, start := r.Command(r.Binary, "batch", list, "--run-dir", runs), time.Now()
			if err := command.Run(); command.ProcessState.ExitCode() == 2 {
				rig.Check(err)
			}
			return time.Since(start).Seconds(), (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
		}
		wall, cpu := timed()
		again, _ := timed()
		fmt.Printf("\n%d servers on %d cores\n\n| | a server | %d servers |\n| --- | --- | --- |\n", len(lines), runtime.NumCPU(), registrySize)
		row := func(name string, total float64, unit, largeUnit string, factor float64) {
			each := total / float64(len(lines))
			fmt.Printf("| %s | %.2f %s | %.1f %s |\n", name, each, unit, each*registrySize/factor, largeUnit)
		}
		row("time of this machine", wall, "s", "h", 3600)
		row("processor time", cpu, "s", "h", 3600)
		row("run folders", megabytes(runs), "MB", "GB", 1000)
		row("cache", megabytes(r.Dir)-megabytes(runs)-before, "MB", "GB", 1000)
		row("time when unchanged", again, "s", "h", 3600)
		return true
	})
}

func megabytes(dir string) (total float64) {
	rig.Check(filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		total += float64(rig.Must(entry.Info()).Size()) / 1e6
		return nil
	}))
	return total
}
