// How wide a label will be. Fonts differ too much between systems to go by a count of characters.

const context = new OffscreenCanvas(1, 1).getContext("2d");
if (context) context.font = `550 11.5px ${getComputedStyle(document.documentElement).fontFamily}`;

/**
 * In pixels, with the room that a label keeps around itself.
 * @param {string} text
 */
export const widthOf = (text) => (text ? (context?.measureText(text).width ?? text.length * 8) + 6 : 0);
