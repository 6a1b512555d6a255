// Plays clips in place, one at a time or all in a row.
const BETWEEN_MS = 250; // of sounds that play in a row

const audio = new Audio(); // one element: a phone lets it play unasked once a tap has started it
let playlist = [];
let asked;

function play(...players) {
  main.querySelector(".playing")?.classList.remove("playing");
  const [player, ...rest] = players;
  playlist = rest;
  if (!player) return;
  audio.src = player.href;
  audio.play().then(
    () => {
      player.style.setProperty("--lasts", `${audio.duration}s`);
      player.classList.add("playing");
      player.scrollIntoView({ block: "nearest" });
    },
    (error) => error.name === "NotSupportedError" && markStale("That clip could not be fetched."),
  );
}

function arrive() {
  for (const button of main.querySelectorAll("[data-scripted]")) button.hidden = false;
  const question = main.querySelector("[data-autoplay]");
  if (question && question !== asked) play(question);
  asked = question;
}

main.addEventListener("click", (event) => {
  const player = event.target.closest("a.player");
  if (player) {
    event.preventDefault();
    play(player);
  } else if (event.target.id === "play-all") {
    play(...main.querySelectorAll("a.player"));
  } else if (event.target.id === "print") {
    print();
  }
});

audio.addEventListener("ended", () => {
  const rest = playlist;
  setTimeout(() => rest === playlist && play(...rest), BETWEEN_MS);
});

main.addEventListener("shown", arrive);
arrive();
