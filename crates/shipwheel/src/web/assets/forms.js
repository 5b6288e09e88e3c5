// Confirms an action by name, and keeps what is typed until it has been sent.

/** @typedef {HTMLInputElement | HTMLTextAreaElement} Field */

const FIELDS = "form.act :is(textarea, input[type=text])";

/** @param {Field} field */
function keyOf(field) {
  return `${field.form?.getAttribute("id")} ${field.name}`;
}

/** @param {string} form */
function forget(form) {
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith(`${form} `)) sessionStorage.removeItem(key);
  }
}

function restore() {
  for (const field of /** @type {NodeListOf<Field>} */ (document.querySelectorAll(FIELDS))) {
    const text = sessionStorage.getItem(keyOf(field));
    if (text && !field.value) {
      field.value = text;
      field.closest("details.fold")?.setAttribute("open", "");
    }
  }
}

/**
 * Asks the button's question, and presses it if the answer is yes.
 * @param {HTMLButtonElement} button
 */
function confirmByName(button) {
  const dialog = document.createElement("dialog");
  const question = Object.assign(document.createElement("p"), { id: "asked", textContent: button.dataset.confirm });
  const cancel = Object.assign(document.createElement("button"), { textContent: "Cancel" });
  const agree = Object.assign(document.createElement("button"), { textContent: button.textContent, className: "primary" });
  cancel.onclick = () => dialog.close();
  agree.onclick = (click) => {
    // The second half of a double click was not aimed at this button.
    if (click.detail > 1) return;
    button.form?.requestSubmit(button);
    dialog.close();
  };
  dialog.onclose = () => dialog.remove();
  dialog.setAttribute("aria-labelledby", question.id);
  dialog.append(question, cancel, agree);
  document.body.append(dialog);
  dialog.showModal();
}

document.addEventListener("input", ({ target }) => {
  const field = /** @type {Field} */ (target);
  if (field.matches(FIELDS)) sessionStorage.setItem(keyOf(field), field.value);
});

document.addEventListener("click", (click) => {
  // The first half of a double click may have brought up this very page.
  if (click.detail > 1 && /** @type {Element} */ (click.target).closest("form.act button")) click.preventDefault();
});

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const button = /** @type {HTMLButtonElement | null} */ (event.submitter);
  if (!form.matches(".act")) return;
  if (form.ariaBusy) {
    event.preventDefault();
  } else if (button?.dataset.confirm && !document.querySelector("dialog[open]")) {
    event.preventDefault();
    confirmByName(button);
  } else {
    form.ariaBusy = "true";
  }
});

// The back button can bring the page back just as it was left.
addEventListener("pageshow", () => document.querySelector("[aria-busy]")?.removeAttribute("aria-busy"));
document.addEventListener("updated", restore);

// Only once: what is typed in the same form afterwards must outlive a reload.
const sent = document.getElementById("done")?.dataset.form;
if (sent && !sessionStorage.getItem(`done ${location.search}`)) {
  sessionStorage.setItem(`done ${location.search}`, sent);
  forget(sent);
}
restore();
