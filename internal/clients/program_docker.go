package clients

import (
	"errors"
	"slices"
	"strings"
)

const dockerValued = "-e --env --env-file -v --volume --mount --name --network --net -p --publish -u --user -w --workdir --entrypoint --platform --pull " +
	"-m --memory --cpus --add-host --cap-add --cap-drop --security-opt -l --label -h --hostname --device --dns --tmpfs --shm-size --gpus --log-driver --log-opt " +
	"--restart --pids-limit --ulimit --group-add --ipc --pid --runtime --userns --volumes-from --expose --stop-signal --stop-timeout -a --attach --link"

func readDocker(s *Server, p *Program, program string, args []string) error {
	_, rest := flags(args, "-H --host --context -c --config")
	if len(rest) > 0 && rest[0] == "container" {
		rest = rest[1:]
	}
	if len(rest) == 0 || rest[0] != "run" {
		return errors.New("only \"" + program + " run\" names an image")
	}
	options, rest := flags(rest[1:], dockerValued)
	if len(rest) == 0 {
		return errors.New("it names no image")
	}
	// A container gets only the variables that its command line names.
	outside := p.Env
	p.Env = map[string]string{}
	for _, setting := range slices.Concat(options["-e"], options["--env"]) {
		name, value, given := strings.Cut(setting, "=")
		if !given {
			if value, given = outside[name]; !given {
				value = "${" + name + "}"
			}
		}
		p.Env[name] = value
	}
	for _, volume := range slices.Concat(options["-v"], options["--volume"]) {
		p.Volumes = append(p.Volumes, s.Expand(volume))
	}
	for _, mount := range options["--mount"] {
		fields := map[string]string{}
		for field := range strings.SplitSeq(mount, ",") {
			name, value, _ := strings.Cut(field, "=")
			fields[name] = value
		}
		volume := s.Expand(fields["src"]+fields["source"]) + ":" + fields["dst"] + fields["target"] + fields["destination"]
		if strings.Contains(mount+",", ",ro,") || strings.Contains(mount, "readonly") {
			volume += ":ro"
		}
		p.Volumes = append(p.Volumes, volume)
	}
	image := rest[0]
	_, tag, _ := strings.Cut(image[strings.LastIndexByte(image, '/')+1:], ":")
	p.Target, p.Args = "oci:"+image, rest[1:]
	p.Unpinned = !strings.Contains(image, "@sha256:") && !strings.ContainsAny(tag, "0123456789")
	if entrypoint := first(options, "--entrypoint"); entrypoint != "" {
		p.Command = quote(entrypoint)
	}
	return nil
}
