// Command app does what its arguments say, in order: `app listen=:80 dial=127.0.0.1:5432 wait`.
//
// A subcommand that fails ends the program with status 1, unless it is written with a leading "-".
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	mebibyte = 1 << 20
	peer     = "127.0.0.1:5432"
	lockFile = "/tmp/lock"
)

var (
	server  = &http.Server{Handler: handlers()}
	stop    = make(chan os.Signal, 1)
	nothing *int
	// The garbage collector closes a file or a socket that nothing refers to.
	kept []io.Closer
)

var subcommands = map[string]func(argument string) error{
	"quiet": always(func() { log.SetOutput(io.Discard) }),
	"say":   func(text string) error { log.Print(text); return nil },
	"sleep": number(func(seconds int) error { time.Sleep(time.Duration(seconds) * time.Second); return nil }),
	"spin":  number(spinFor),
	"work":  always(work),
	"exit":  number(func(status int) error { os.Exit(status); return nil }),

	"read":    func(path string) error { _, err := os.ReadFile(path); return err },
	"write":   func(path string) error { return os.WriteFile(path, []byte("state\n"), 0o644) },
	"run":     func(path string) error { return exec.Command(path).Run() },
	"lock":    func(string) error { return lock() },
	"watch":   number(watch),
	"keyring": func(string) error { return keyring() },

	"resolve": func(name string) error { _, err := net.LookupHost(name); return err },
	"dial":    dial,
	"listen":  listen,
	"mute":    mute,
	"clog":    number(clog),

	"nil":         always(func() { log.Print(*nothing) }),
	"recover-nil": always(recoverNil),
	"take":        number(take),
	"leak":        func(string) error { return leak() },

	"wait":     always(func() { signal.Notify(stop, syscall.SIGTERM); <-stop }),
	"shutdown": func(string) error { return server.Shutdown(context.Background()) },
}

func main() {
	log.SetFlags(0)
	for _, word := range os.Args[1:] {
		word, mayFail := strings.CutPrefix(word, "-")
		name, argument, _ := strings.Cut(word, "=")
		subcommand, isKnown := subcommands[name]
		if !isKnown {
			panic("no subcommand is named " + name)
		}
		if err := subcommand(argument); err != nil && mayFail {
			log.Print("warning: ", err)
		} else if err != nil {
			log.Fatal("fatal: ", err)
		}
	}
}

func always(do func()) func(string) error {
	return func(string) error { do(); return nil }
}

func number(do func(int) error) func(string) error {
	return func(argument string) error {
		value, err := strconv.Atoi(argument)
		if err != nil {
			return err
		}
		return do(value)
	}
}

func handlers() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/ok", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/unhealthy", func(reply http.ResponseWriter, _ *http.Request) {
		reply.WriteHeader(http.StatusServiceUnavailable)
	})
	mux.HandleFunc("/hang", func(http.ResponseWriter, *http.Request) { time.Sleep(time.Hour) })
	mux.HandleFunc("/busy", func(_ http.ResponseWriter, request *http.Request) { spin(request.Context()) })
	mux.HandleFunc("/lock", func(http.ResponseWriter, *http.Request) { log.Print(lock()) })
	mux.HandleFunc("/peer", func(http.ResponseWriter, *http.Request) { log.Print(http.Get("http://" + peer)) })
	return mux
}

func spin(until context.Context) {
	for until.Err() == nil {
	}
}

func spinFor(seconds int) error {
	until, cancel := context.WithTimeout(context.Background(), time.Duration(seconds)*time.Second)
	defer cancel()
	spin(until)
	return nil
}

// work reads files for four seconds, as a program does that has got over a failure.
func work() {
	for range 40 {
		if _, err := os.ReadFile("/etc/hostname"); err != nil {
			panic(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// lock waits for the lock file, and never gives it back.
func lock() error {
	file, err := syscall.Open(lockFile, syscall.O_CREAT|syscall.O_RDWR, 0o644)
	if err != nil {
		return err
	}
	return syscall.Flock(file, syscall.LOCK_EX)
}

func watch(instances int) error {
	for range instances {
		if _, err := syscall.InotifyInit1(0); err != nil {
			return os.NewSyscallError("inotify_init1", err)
		}
	}
	return nil
}

// keyring makes a call that needs no capability, and that the runtime's default seccomp profile refuses.
func keyring() error {
	const getKeyringID, create = 0, 1
	processKeyring := -2
	if _, _, errno := syscall.Syscall(syscall.SYS_KEYCTL, getKeyringID, uintptr(processKeyring), create); errno != 0 {
		return os.NewSyscallError("keyctl", errno)
	}
	return nil
}

// dial leaves the connection open and idle, as a pool does.
func dial(address string) error {
	connection, err := net.DialTimeout("tcp", address, 6*time.Second)
	if err == nil {
		kept = append(kept, connection)
	}
	return err
}

func listen(address string) error {
	listener, err := net.Listen("tcp", address)
	if err == nil {
		go server.Serve(listener)
	}
	return err
}

// mute takes connections and requests, and never answers.
func mute(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				panic(err)
			}
			go io.Copy(io.Discard, connection)
		}
	}()
	return nil
}

// clog listens with a full backlog, so the kernel drops every further SYN.
func clog(port int) error {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Port: port}); err != nil {
		return err
	}
	if err := syscall.Listen(socket, 0); err != nil {
		return err
	}
	return dial(fmt.Sprintf("127.0.0.1:%d", port))
}

func recoverNil() {
	defer func() { log.Print("recovered: ", recover()) }()
	log.Print(*nothing)
}

// take uses memory outside Go's heap, whose collector would bend the curve.
func take(mebibytes int) error {
	memory, err := syscall.Mmap(-1, 0, mebibytes*mebibyte, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	for page := 0; page < len(memory); page += os.Getpagesize() {
		memory[page] = 1
	}
	return err
}

func leak() error {
	for {
		if err := take(1); err != nil {
			return err
		}
		time.Sleep(time.Second)
	}
}
